/** promtool's unit tests, on the rules as Helm renders them. Each case changes a few series of a healthy Steward. */
import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { NAMESPACE } from '../support/chart.ts';
import { scratchFolder } from '../support/program.ts';
import { renderMonitoring } from '../support/prometheus.ts';

const { rules } = await renderMonitoring();
const MINUTES = 100;
const TARGET = { job: 'steward-metrics', namespace: NAMESPACE };
const QUEUE_ROLES = ['controller', 'cloud', 'cloud-foundry', 'helm', 'registry'];

function selector(name, labels) {
  const pairs = Object.entries(labels).map(([label, value]) => `${label}=${JSON.stringify(value)}`);
  return `${name}{${pairs.join(',')}}`;
}
const series = (name, labels) => selector(name, { ...TARGET, role: 'dispatcher', pod: 'a', ...labels });
const queueOf = (role) => (role === 'controller' ? 'steward' : `steward-${role}`);
const pollers = (role, more) => series('temporal_num_pollers', { role, task_queue: queueOf(role), ...more });
const reachable = (more) => series('steward_reachable', { server: 'temporal', ...more });
const resources = (phase, more) => series('steward_resources', { controller: 'bundle', phase, ...more });
const unconverged = (phase) => series('steward_unconverged_seconds', { controller: 'bundle', phase });
const lag = (more) => series('steward_workflow_lag_seconds', { controller: 'bundle', ...more });
const contact = series('steward_watch_last_contact_timestamp_seconds', { controller: 'bundle', kind: 'bundles' });
const ofPolicy = (name, more) => series(name, { role: 'controller', policy: 'nodes', ...more });
const policyPhase = (phase, more) => ofPolicy('steward_rollout_phase', { phase, ...more });
const undecided = series('steward_rollout_undecided_total', { role: 'controller', controller: 'bundle' });

/** A series is a function of the minute. Where it returns undefined, the series is absent. */
const HEALTHY = {
  ...Object.fromEntries(QUEUE_ROLES.map((role) => [pollers(role), () => 2])),
  [reachable()]: () => 1,
  [resources('Converged')]: () => 5,
  [lag()]: () => 0,
  [contact]: (minute) => minute * 60,
};

/** Every trouble lasts from minute 10 until minute 70. */
const trouble = (during, otherwise) => (minute) => (minute >= 10 && minute < 70 ? during(minute - 10) : otherwise);
const absent = () => undefined;
const age = (minutes) => minutes * 60;
const warning = { severity: 'warning', namespace: NAMESPACE };
const critical = { severity: 'critical', namespace: NAMESPACE };

/** A resource that is in each of these phases for ten minutes in turn. */
function resourceIn(...phases) {
  const whileIn = (phase, value) =>
    trouble((minutes) => (phases[Math.floor(minutes / 10) % phases.length] === phase ? value(minutes) : 0), 0);
  return Object.fromEntries(
    phases.flatMap((phase) => [
      [resources(phase), whileIn(phase, () => 1)],
      [unconverged(phase), whileIn(phase, age)],
    ]),
  );
}

const doesNotConverge = {
  alert: 'StewardResourcesDoNotConverge',
  labels: { ...warning, controller: 'bundle' },
  summary: 'A resource of bundle has not converged for more than 30m.',
  firesAt: 46,
};

const FIRING = [
  ...QUEUE_ROLES.map((role) => ({
    when: `the ${role} role ${role === 'helm' ? 'is gone' : 'stops polling'}, and polls only for another release`,
    series: {
      [pollers(role)]: trouble(role === 'helm' ? absent : () => 0, 2),
      [pollers(role, { namespace: 'other' })]: () => 2,
    },
    alert: 'StewardQueueHasNoPoller',
    labels: { ...critical, role },
    summary: `No worker polls the task queue ${queueOf(role)}.`,
    firesAt: 15,
  })),
  {
    when: 'only other roles are scraped',
    series: { [reachable()]: trouble(absent, 1), [reachable({ role: 'helm' })]: () => 1 },
    alert: 'StewardHasNoDispatcher',
    labels: { ...critical, ...TARGET, role: 'dispatcher' },
    summary: 'No dispatcher is running, so changes do not start passes.',
    firesAt: 15,
  },
  {
    when: 'a watch hears nothing',
    series: { [contact]: (minute) => age(trouble(() => 10, minute)(minute)) },
    alert: 'StewardWatchIsStale',
    labels: { ...warning, ...TARGET, role: 'dispatcher', pod: 'a', controller: 'bundle', kind: 'bundles' },
    summary: 'a has had no contact with the API server on its watch of bundles.',
    firesAt: 19,
  },
  {
    when: 'Temporal is down, so that nothing can be counted either',
    series: { [reachable()]: trouble(() => 0, 1), [resources('Converged')]: trouble(absent, 5) },
    alert: 'StewardCannotReachTemporal',
    labels: { ...critical, role: 'dispatcher' },
    summary: 'No pod of the dispatcher role can reach Temporal.',
    firesAt: 12,
  },
  ...[
    { when: 'Temporal is up, but nothing is counted', series: { [resources('Converged')]: trouble(absent, 5) } },
    {
      when: 'the resyncs of one controller fail',
      series: {
        [resources('Converged', { controller: 'other' })]: () => 1,
        [lag({ controller: 'other' })]: trouble(absent, 0),
      },
    },
  ].map((cause) => ({
    ...cause,
    alert: 'StewardCannotCountResources',
    labels: warning,
    summary: 'No dispatcher can count resources or measure their lag, so alerts about resources cannot fire.',
    firesAt: 15,
  })),
  {
    when: 'a workflow lags, though a dispatcher that has just started does not know it yet',
    series: { [lag()]: trouble(age, 0), [lag({ pod: 'b' })]: () => 0 },
    alert: 'StewardWorkflowsAreBehind',
    labels: { ...warning, controller: 'bundle' },
    summary: 'A workflow of bundle has owed a pass for more than 15m.',
    firesAt: 26,
  },
  ...['Blocked', 'Retrying', 'Deleting'].map((phase) => ({
    when: `a resource stays ${phase}, and the dispatcher restarts meanwhile`,
    series: { ...resourceIn(phase), [resources(phase)]: trouble((minutes) => (minutes === 20 ? undefined : 1), 0) },
    alert: `StewardResourcesStay${phase}`,
    labels: { ...warning, controller: 'bundle', phase },
    summary: `bundle has had ${phase.toLowerCase()} resources for 30m.`,
    firesAt: 40,
    clearsAt: 73,
  })),
  { when: 'a resource waits for ever', series: resourceIn('Waiting'), ...doesNotConverge },
  { when: 'a resource alternates between phases', series: resourceIn('Blocked', 'Retrying'), ...doesNotConverge },
  {
    when: 'a policy halts, and the replica that reports it restarts meanwhile',
    series: {
      [policyPhase('Halted')]: (minute) => (minute < 30 ? trouble(() => 1, 0)(minute) : undefined),
      [policyPhase('Halted', { pod: 'b' })]: (minute) => (minute > 30 ? trouble(() => 1, 0)(minute) : undefined),
    },
    alert: 'StewardRolloutIsHalted',
    labels: { ...warning, policy: 'nodes' },
    summary: 'The change policy nodes has halted, and starts no change.',
    description: 'Run "steward rollout status nodes" for the cause.',
    firesAt: 15,
    clearsAt: 73,
  },
  {
    when: "a wave's queries get no answer",
    series: { [policyPhase('Soaking')]: () => 1, [ofPolicy('steward_rollout_unverifiable')]: trouble(() => 1, 0) },
    alert: 'StewardRolloutCannotVerify',
    labels: { ...warning, policy: 'nodes' },
    summary: 'The queries of the change policy nodes have had no answer for 30m.',
    firesAt: 40,
    clearsAt: 73,
  },
  {
    when: 'a change keeps asking a policy that cannot decide',
    series: { [undecided]: (minute) => 2 * Math.max(0, Math.min(minute, 69) - 9) },
    alert: 'StewardPoliciesCannotDecide',
    labels: { ...warning, controller: 'bundle' },
    summary: 'Changes of bundle have waited for 30m, because a change policy cannot decide.',
    firesAt: 40,
    clearsAt: 72,
  },
];

const QUIET = [
  { when: 'all is well', series: {} },
  { when: 'a resource is suspended', series: { [resources('Suspended')]: () => 1 } },
  { when: 'some resource is always waiting, but none for long', series: { [resources('Waiting')]: () => 9 } },
  ...['Progressing', 'Soaking', 'AwaitingApproval', 'AwaitingWindow', 'Paused'].map((phase) => ({
    when: `a policy stays ${phase}`,
    series: { [policyPhase(phase)]: () => 1, [policyPhase('Halted')]: () => 0, [undecided]: () => 3 },
  })),
  { when: 'a policy halts for a minute', series: { [policyPhase('Halted')]: (minute) => Number(minute === 10) } },
  { when: 'one of two pods cannot reach Temporal', series: { [reachable({ pod: 'b' })]: () => 0 } },
  { when: 'resources retry now and then', series: { [resources('Retrying')]: (minute) => Number(minute % 20 < 5) } },
  {
    when: 'a resource that was broken for a day waits briefly after its repair',
    series: { [unconverged('Waiting')]: trouble((minutes) => (minutes < 3 ? 86_400 : 0), 0) },
  },
  {
    when: 'the trouble is in another release',
    series: { [resources('Blocked', { namespace: 'other' })]: () => 1, [lag({ job: 'other-metrics' })]: () => 9999 },
  },
];

/** Checks every minute that exactly `alertsAt(minute)` fire. */
function expectOfPromtool(changes, alertsAt, alert_rule_test = []) {
  const minutes = Array.from({ length: MINUTES }, (_, minute) => minute);
  const input_series = Object.entries({ ...HEALTHY, ...changes }).map(([name, valueAt]) => ({
    series: name,
    values: minutes.map((minute) => valueAt(minute) ?? 'stale').join(' '),
  }));
  const promql_expr_test = minutes.map((minute) => ({
    expr: 'ALERTS{alertstate="firing"}',
    eval_time: `${minute}m`,
    exp_samples: alertsAt(minute).map((labels) => ({
      labels: selector('ALERTS', { ...labels, alertstate: 'firing' }),
      value: 1,
    })),
  }));
  const files = {
    'rules.json': { groups: [{ name: 'steward', rules }] },
    'test.json': {
      rule_files: ['rules.json'],
      tests: [{ interval: '1m', input_series, promql_expr_test, alert_rule_test }],
    },
  };
  const cwd = scratchFolder('promtool');
  for (const [name, content] of Object.entries(files)) writeFileSync(path.join(cwd, name), JSON.stringify(content));

  const { error, status, output } = spawnSync('promtool', ['test', 'rules', 'test.json'], { cwd, encoding: 'utf8' });
  if (error)
    throw new Error('These tests need promtool on PATH: see https://prometheus.io/download/.', { cause: error });
  expect(status === 0 ? 'passed' : output.join('')).toBe('passed');
}

test.each(FIRING)('only $alert fires, and then clears, when $when', (example) => {
  const { alert: alertname, labels, summary, firesAt, clearsAt = 70 } = example;
  const { annotations } = rules.find(
    ({ alert, labels: { role } }) => alert === alertname && (!role || role === labels.role),
  );
  const { description = annotations.description } = example;
  const exp_alerts = [{ exp_labels: labels, exp_annotations: { ...annotations, summary, description } }];
  expectOfPromtool(
    example.series,
    (minute) => (minute >= firesAt && minute < clearsAt ? [{ alertname, ...labels }] : []),
    [{ alertname, eval_time: `${firesAt}m`, exp_alerts }],
  );
});

test.each(QUIET)('nothing fires when $when', (example) => expectOfPromtool(example.series, () => []));

test('a blocked resource does not hide one that waits for ever', () => {
  const blocked = { alertname: 'StewardResourcesStayBlocked', ...warning, controller: 'bundle', phase: 'Blocked' };
  const waiting = { alertname: doesNotConverge.alert, ...doesNotConverge.labels };
  expectOfPromtool({ ...resourceIn('Waiting'), [resources('Blocked')]: () => 1 }, (minute) => [
    ...(minute >= 30 ? [blocked] : []),
    ...(minute >= doesNotConverge.firesAt && minute < 70 ? [waiting] : []),
  ]);
});

test('every rule has a case in which it fires', () => {
  const names = (items) => new Set(items.map(({ alert }) => alert));
  expect(names(FIRING)).toEqual(names(rules));
});
