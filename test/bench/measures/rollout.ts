/** What a change policy costs: in time, against the same concurrency without one, and for each member as they grow. */
import pMap from 'p-map';
import { NodeVersion, ScalingGroup } from '../../../controllers/constellation/kinds.ts';
import { until } from '../../../infra/sandbox/until.ts';
import { ChangePolicy } from '../../../resources/change-policy/kind.ts';
import { contest } from '../fleet.ts';
import { groupsOn, imageOf, withAws } from '../groups.ts';
import { atMost } from '../report.ts';
import { CONTENDER, timed, withRig } from '../rig.ts';

/** Each wave, and the share of the groups that is in it or in an earlier one. */
const WAVES = { canary: 0.05, early: 0.35, main: 1 };
const CONCURRENCY = 10;
const CLOUD_LATENCY = 200;
const PATIENCE = 30 * 60_000;

export async function measure(tiny) {
  if (tiny) return [['three groups in waves, s', (await withFleet(3, 0, withPolicy)).time / 1000]];

  const baseline = await withFleet(200, CLOUD_LATENCY, byHand);
  const { time } = await withFleet(200, CLOUD_LATENCY, withPolicy);
  const [few, many] = [await withFleet(100, 0, withPolicy), await withFleet(1000, 0, withPolicy)];
  return [
    ['200 groups with a policy, s', time / 1000],
    ['200 groups at the same concurrency without one, s', baseline / 1000],
    ['with / without', time / baseline, atMost(1.5)],
    ...['passes', 'actions'].flatMap((unit) => [
      [`${unit} for each of 100 members`, few[unit]],
      [`${unit} for each of 1,000 members`, many[unit]],
      [`${unit}, 1,000 / 100`, many[unit] / few[unit], atMost(1.3)],
    ]),
    ['the status at its largest with 1,000 members, bytes', many.statusBytes],
    ['workflows that got stuck with 1,000 members, and were replaced', many.replaced, atMost(0)],
  ];
}

/** Each run has servers of its own, so that no contender inherits another's workflows. */
function withFleet(size, latency, roll) {
  const waveOf = (name) => Object.keys(WAVES).find((wave) => Number(/\d+/.exec(name)) < WAVES[wave] * size);
  return withRig((rig) =>
    withAws(async (aws) => {
      const env = { ...aws.environment, STEWARD_CLOUD_RATE_LIMIT: '100000', STEWARD_SCALING_GROUP_POLL: '1d' };
      const shape = { ...(await groupsOn(rig, aws, 'old')), labels: (name) => ({ wave: waveOf(name) }) };
      async function run(fleet, steward) {
        await fleet.grow(size);
        aws.latency = latency;
        return roll({ rig, fleet, steward, shape, waveOf });
      }
      return contest(rig, 'steward', rig.steward('scaling-group,change-policy', { env }), run, shape);
    }),
  );
}

/** Points each group at a new NodeVersion the moment that a slot is free, one wave after another. */
async function byHand({ rig, fleet, waveOf }) {
  await rig.add(NodeVersion, { metadata: { name: 'new' }, spec: { image: imageOf(2) } });
  const move = (name) =>
    Promise.all([fleet.expect(name), rig.api.patch(ScalingGroup, { name }, { spec: { nodeImage: 'new' } })]);
  return timed(async () => {
    for (const names of Map.groupBy(fleet.names, waveOf).values())
      await pMap(names, move, { concurrency: CONCURRENCY });
  });
}

async function withPolicy({ rig, fleet, steward, shape }) {
  const waves = Object.keys(WAVES).map((name) => ({
    name,
    selector: { matchLabels: { wave: name } },
    maxConcurrent: CONCURRENCY,
  }));
  const metadata = { name: 'bench', labels: { [CONTENDER]: 'steward' } };
  const policy = await rig.add(ChangePolicy, { metadata, spec: { controller: 'scaling-group', waves } });
  await policy.reaches({ status: { phase: 'Idle' } });

  let [time, statusBytes] = [0, 0];
  async function isIdle() {
    const { status } = await policy.get();
    statusBytes = Math.max(statusBytes, JSON.stringify(status).length);
    return status.phase === 'Idle' && status.sequence !== undefined;
  }
  const passesBefore = await steward.metric('steward_passes_total');
  const actions = await rig.actionsOf(async () => {
    const moving = timed(() => Promise.all([...fleet.names.map((name) => fleet.expect(name)), shape.release()]));
    [time] = await Promise.all([moving, until('the rollout', isIdle, { timeout: PATIENCE })]);
  });
  const passes = (await steward.metric('steward_passes_total')) - passesBefore;
  const replaced = await steward.metric('steward_workflows_replaced_total');
  return { time, statusBytes, replaced, passes: passes / fleet.names.length, actions: actions / fleet.names.length };
}
