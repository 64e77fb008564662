import { createGroup } from '../../support/constellation.ts';
import { createFleet, wave } from '../../support/rollouts.ts';
import { denyUpdates } from '../../support/troubles.ts';

export const changePolicy = [
  {
    what: 'a policy with a change that has failed',
    shows: ['Blocked', 'ChangesFailed', 'is blocked with ImageRejected'],
    async cause({ world, clouds: { aws } }) {
      const { policy, version } = await createFleet(world, aws, ['canary'], {});
      await version.want(aws.image(3));
      return { resource: policy, repair: () => version.want(aws.OLD), alsoBroken: [['scaling-group', 'Blocked']] };
    },
  },
  {
    what: 'a policy with a window that is no schedule',
    shows: ['Blocked', 'InvalidPolicy', 'spec.windows[0].cron'],
    async cause({ world, clouds: { aws } }) {
      const { policy } = await createFleet(world, aws, [], { windows: [{ cron: 'mondays', duration: '1h' }] });
      return { resource: policy, repair: () => policy.patch({ spec: { windows: null } }) };
    },
  },
  {
    what: "a policy whose waves contradict another's",
    shows: ['Blocked', 'PolicyConflict', 'contradict each other'],
    async cause({ world, clouds: { aws } }) {
      const { policy, version, addPolicy } = await createFleet(world, aws, ['a', 'b'], { waves: [wave('a')] });
      const other = await addPolicy('-other', { waves: [wave('b')] });
      await version.want(aws.NEW);
      const held = ['scaling-group', 'Waiting'];
      return { resource: policy, repair: () => other.delete(), alsoBroken: [['change-policy', 'Blocked'], held, held] };
    },
  },
  {
    what: 'a policy that may not annotate a member',
    shows: ['Retrying', 'PassFailed', 'not now'],
    async cause({ world, clouds: { aws } }) {
      const { name, policy, version } = await createFleet(world, aws, ['a'], {});
      // This member needs no change, so only the policy has to write to it.
      const bystander = await createGroup(world, aws, { labels: { fleet: name } });
      await bystander.settles('Converged');
      const { restore } = await denyUpdates(world, bystander);
      await version.want(aws.NEW);
      return { resource: policy, repair: restore, unwatched: true };
    },
  },
];
