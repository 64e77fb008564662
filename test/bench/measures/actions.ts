/** What Temporal Cloud would bill, by the server's own `action` counter. */
import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../../../infra/sandbox/until.ts';
import { contest } from '../fleet.ts';
import { groupsOn, withAws } from '../groups.ts';
import { atMost } from '../report.ts';
import { withRig } from '../rig.ts';

export function measure(tiny) {
  const [objects, edits, polls, idle] = tiny ? [1, 1, 1, 100] : [10, 8, 100, 10_000];

  return withRig(async (rig) => {
    const cost = (action) => rig.actionsOf(action);

    const workloads = await contest(rig, 'steward', rig.steward('keptn-workload'), async (fleet) => {
      const created = await cost(() => fleet.grow(objects));
      let edited = 0;
      // The pause lets a workflow rest, which is a part of what edits cost.
      for (let round = 0; round < edits; round++)
        edited += await cost(() =>
          Promise.all(fleet.names.map((name) => fleet.edit(name))).then(() => sleep(tiny ? 0 : 1500)),
        );
      return [
        ['a new workload', created / objects],
        ['an edit of a workload', edited / objects / edits],
        ['idle workloads', await cost(() => sleep(idle)), atMost(0)],
      ];
    });

    const poll = await withAws(async (aws) => {
      // At the default rate, a busy worker would defer some of these polls, which costs further actions.
      const env = { ...aws.environment, STEWARD_SCALING_GROUP_POLL: '1s', STEWARD_BACKGROUND_RATE: '1000' };
      async function watchPolls(fleet, steward) {
        await fleet.grow(objects);
        // Both counts are taken while nothing runs.
        await steward.stop();
        const ended = () => steward.logs().filter(({ msg }) => msg === 'pass converged').length;
        const first = ended();
        const actions = await cost(async () => {
          await steward.start();
          await until('the polls', () => ended() >= first + polls);
          await steward.stop();
        });
        return actions / (ended() - first);
      }
      return contest(
        rig,
        'steward',
        rig.steward('scaling-group', { env }),
        watchPolls,
        await groupsOn(rig, aws, 'prod'),
      );
    });
    return [...workloads, ['an unchanged poll of a scaling group', poll, atMost(3)]];
  });
}
