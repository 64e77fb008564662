/** A real Prometheus watches one process for each role. Each test goes on from the one before. */
import { v1 } from '../../../controllers/catalogd/v1.ts';
import { createCatalog, useRepositories } from '../../support/catalogs.ts';
import { NAMESPACE } from '../../support/chart.ts';
import { Collector } from '../../support/collector.ts';
import { eventually } from '../../support/eventually.ts';
import { createWorkload } from '../../support/keptn.ts';
import { renderMonitoring, startPrometheus } from '../../support/prometheus.ts';
import { createPolicy } from '../../support/rollouts.ts';
import { useWorld } from '../../support/world.ts';

const world = useWorld();
const repository = useRepositories(world);
const collector = new Collector();
const roles = {};
let prometheus, workload;

beforeAll(async () => {
  await collector.listen();
  const env = {
    STEWARD_COMPARE_INTERVAL: '500ms',
    STEWARD_CATALOG_URL: 'http://catalogs.example',
    OTEL_EXPORTER_OTLP_ENDPOINT: collector.url,
    OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json',
    OTEL_BSP_SCHEDULE_DELAY: '100',
  };
  for (const role of ['dispatcher', 'controller', 'registry']) {
    const args = ['--roles', role, '--controllers', 'keptn-workload,cluster-catalog-v1,scaling-group,change-policy'];
    roles[role] = await world.startSteward({ args, env, wait: false });
  }
  const targets = Object.fromEntries(Object.entries(roles).map(([role, { url }]) => [role, url]));
  prometheus = await startPrometheus(world.stack.workspace, targets);
  workload = await createWorkload(world, 'default', 'web');
  await workload.settles('Converged');
});
afterAll(() => collector.close());

const valueOf = async (query) => (await prometheus.query(query))[0]?.value;

test("the SDK's namespace label does not hide a poller, and a role that does not run is reported", async () => {
  await eventually(async () => {
    const alerts = await prometheus.firing();
    expect(alerts.map(({ alertname, role }) => `${alertname} ${role}`).sort()).toEqual(
      ['cloud', 'cloud-foundry', 'helm'].map((role) => `StewardQueueHasNoPoller ${role}`),
    );
  });
  await eventually(async () =>
    expect(await prometheus.query('temporal_num_pollers{task_queue="steward-registry"}')).toMatchObject([
      { role: 'registry', namespace: NAMESPACE, exported_namespace: 'default' },
    ]),
  );
});

test('a catalog that cannot be pulled counts as failed calls, and raises an alert until it is repaired', async () => {
  const alert = { alertname: 'StewardResourcesStayRetrying', controller: 'cluster-catalog-v1', namespace: NAMESPACE };
  const pulls = (result) => valueOf(`steward_calls_total{system="catalogs", step="resolve", result="${result}"}`);
  const late = await repository('late');
  const catalog = await createCatalog(world, v1, 'late', { ref: late.ref });
  await prometheus.fires(alert);
  await eventually(async () => {
    expect(await pulls('failed')).toBeGreaterThan(0);
    const { status } = collector.spans.find(({ name }) => name === 'catalogs.resolve');
    expect(status.message).toContain('late:latest was not found');
  });
  expect(await pulls('ok')).toBe(0);

  await late.push('v1');
  await catalog.force();
  await prometheus.clears(alert);
  await eventually(async () => {
    expect(await pulls('ok')).toBeGreaterThan(0);
    expect(await valueOf('sum(steward_workflows_behind)')).toBe(0);
  });
});

test('a frozen controller role raises an alert, though its workflows still say Converged', async () => {
  const alert = { alertname: 'StewardWorkflowsAreBehind', controller: 'keptn-workload' };
  process.kill(roles.controller.daemon.pid, 'SIGSTOP');
  try {
    await workload.patch({ spec: { version: '2' } });
    await prometheus.fires(alert);
    await eventually(async () =>
      expect(await valueOf('steward_resources{controller="keptn-workload", phase="Converged"}')).toBe(1),
    );
    await prometheus.fires({ alertname: 'StewardQueueHasNoPoller', role: 'controller' });

    // The frozen worker's open polls may each still be given a task.
    let created = 0;
    await eventually(async () => {
      if (created < 20) await createWorkload(world, 'default', `queued-${created++}`);
      expect(await valueOf('steward_queue_backlog_tasks{task_queue="steward"}')).toBeGreaterThan(0);
    });
  } finally {
    process.kill(roles.controller.daemon.pid, 'SIGCONT');
  }
  await prometheus.clears(alert);
  await eventually(async () => expect(await valueOf('steward_queue_backlog_tasks{task_queue="steward"}')).toBe(0));
});

test('a policy that has halted raises an alert until it is corrected', async () => {
  const alert = { alertname: 'StewardRolloutIsHalted', policy: 'nodes', namespace: NAMESPACE };
  const windows = [{ cron: 'never', duration: '1h' }];
  const policy = await createPolicy(world, 'nodes', { controller: 'scaling-group', windows });
  await prometheus.fires(alert);
  await policy.patch({ spec: { windows: null } });
  await prometheus.clears(alert);
  await eventually(async () => expect(await valueOf('steward_rollout_phase{policy="nodes", phase="Idle"}')).toBe(1));
});

test("each of the dashboard's variables and queries finds data", async () => {
  const { templating, panels } = (await renderMonitoring()).dashboard;
  const variables = { __rate_interval: '5m' };
  const query = (text) => prometheus.query(text.replaceAll(/\$(\w+)/g, (_, name) => variables[name]));
  for (const variable of templating.list.filter(({ type }) => type === 'query')) {
    const [, selector, label] = /^label_values\((.*), (\w+)\)$/.exec(variable.query);
    const [{ [label]: first }] = await query(selector);
    variables[variable.name] = variable.allValue ?? first;
  }

  const queries = panels.flatMap(({ targets = [] }) => targets);
  expect(queries).toHaveLength(15);
  for (const { expr, legendFormat } of queries) {
    const legend = [...legendFormat.matchAll(/\{\{(\w+)\}\}/g)].map(([, label]) => label);
    await eventually(async () => {
      const drawn = (await query(expr)).filter(({ value }) => Number.isFinite(value));
      expect([expr, Object.keys(drawn[0] ?? {}).sort()]).toEqual([expr, [...legend, 'value'].sort()]);
    });
  }
});
