/** A wave's `verify`, against a real Prometheus that scrapes the values which each test sets. */
import { Simulator } from '../../../../infra/sandbox/simulators/simulator.ts';
import { useClouds } from '../../../support/constellation.ts';
import { eventually } from '../../../support/eventually.ts';
import { launchPrometheus } from '../../../support/prometheus.ts';
import { createFleet, wave } from '../../../support/rollouts.ts';
import { useWorld } from '../../../support/world.ts';

class Exporter extends Simulator {
  values = new Map();

  handle() {
    const body = [...this.values].map(([metric, value]) => `${metric} ${value}\n`).join('');
    return { status: 200, headers: { 'content-type': 'text/plain' }, body };
  }
}

const world = useWorld();
const { aws, ...clouds } = useClouds();
const { OLD, NEW } = aws;
const exporter = new Exporter();
let prometheus, steward;

beforeAll(async () => {
  const targets = [new URL((await exporter.listen()).url).host];
  const config = {
    global: { scrape_interval: '500ms' },
    scrape_configs: [{ job_name: 'nodes', static_configs: [{ targets }] }],
  };
  prometheus = await launchPrometheus(world.stack.workspace, config);
  const env = { ...clouds.environment(), STEWARD_PROMETHEUS_URL: prometheus.url };
  steward = await world.startSteward({ args: ['--controllers', 'scaling-group,change-policy'], env });
});
afterAll(() => exporter.close());

async function publish(metric, value) {
  exporter.values.set(metric, value);
  await eventually(async () => expect(await prometheus.query(metric)).toMatchObject([{ value }]));
}

/** Starts a rollout whose canary is verified with this query. */
async function rollOut(query, soak = '1s') {
  const waves = [wave('canary', { soak, verify: [{ name: 'healthy', prometheus: query }] })];
  const fleet = await createFleet(world, aws, ['canary', 'main'], { waves });
  await fleet.version.want(NEW);
  return fleet;
}

test.concurrent.each([
  ['a vector', 'passing{job="nodes"} + 0 # & = ?'],
  ['a scalar', 'scalar(passing)'],
  ['a range', 'passing[1m]'],
])('%s without a 0 passes', async (_, query) => {
  await publish('passing', 2);
  const { policy, images } = await rollOut(query);
  await policy.is('Idle', { sequence: expect.any(Number) });
  expect(images()).toEqual([NEW, NEW]);
});

test.concurrent('a 0 in the middle of a long soak halts the policy, and the way back is open', async () => {
  await publish('drops', 1);
  const { policy, version, groups, images, launches } = await rollOut('drops', '40s');
  await policy.is('Soaking', { rollout: { verifications: [{ result: 'Passed' }] } });
  await publish('drops', 0);
  const message = `${groups[0].name} has failed verification: the query healthy returned 0`;
  await policy.is('Halted', { message, waves: [{ failed: 1 }, { pending: 1 }] });
  expect(images()).toEqual([NEW, OLD]);
  await version.want(OLD);
  await launches(OLD, OLD);
  await policy.is('Idle');
});

test.concurrent('one NaN among the samples fails, and the soak starts over once the query passes', async () => {
  await publish('recovers{node="a"}', 1);
  await publish('recovers{node="b"}', NaN);
  const { policy, launches } = await rollOut('recovers', '3s');
  await policy.is('Halted', { message: expect.stringContaining('returned NaN') });
  const fixedAt = Date.now();
  await publish('recovers{node="b"}', 1);
  await launches(NEW, NEW);
  expect(Date.now() - fixedAt).toBeGreaterThan(3000);
});

test.concurrent('an empty result is no pass: the wave waits, and says so', async () => {
  const { policy, images, launches } = await rollOut('appears', '0');
  await policy.is('Soaking', { message: 'wave canary: cannot verify: the query healthy returned no sample' });
  expect(await policy.decides()).toMatchObject({ phase: 'Soaking' });
  expect(images()).toEqual([NEW, OLD]);
  const unverifiable = () => steward.metric('steward_rollout_unverifiable', `policy="${policy.name}"`);
  await eventually(async () => expect(await unverifiable()).toBe(1));
  await publish('appears', 1);
  await launches(NEW, NEW);
  await eventually(async () => expect(await unverifiable()).toBe(0));
});

test.concurrent('a query that does not parse blocks the policy by its name', async () => {
  const { policy, images } = await rollOut('min(');
  await policy.settles('Blocked', {
    reason: 'InvalidPolicy',
    message: expect.stringMatching(/^wave canary: verify\[healthy\]\.prometheus is not valid: .*parse error/),
  });
  expect(images()).toEqual([NEW, OLD]);
});

test('while Prometheus is down the wave waits, and says so', async () => {
  await prometheus.daemon.stop();
  const { policy, images, launches } = await rollOut('vector(1)', '0');
  await policy.is('Soaking', { message: expect.stringMatching(/cannot verify: .* got no answer: .*ECONNREFUSED/) });
  expect(images()).toEqual([NEW, OLD]);
  await prometheus.daemon.start();
  await launches(NEW, NEW);
});
