import { ChangePolicy } from '../../resources/change-policy/kind.ts';
import { APPROVE } from '../../resources/object.ts';
import { createGroup, createVersion } from './constellation.ts';
import { eventually } from './eventually.ts';

let count = 0;

/** A wave for the members whose label `track` is its name. */
export const wave = (name, rules) => ({ name, selector: { matchLabels: { track: name } }, ...rules });

/** Creates a policy, and waits until its first pass has ended. */
export async function createPolicy(world, name, spec, { wait = true } = {}) {
  const policy = await world.create('change-policy', ChangePolicy, { metadata: { name }, spec });
  if (wait) await policy.reaches({ status: { observedGeneration: 1 } });

  return Object.assign(policy, {
    /** Waits for this phase, and returns the status. */
    async is(phase, fields) {
      return (await policy.reaches({ status: { phase, ...fields } })).status;
    },

    /** Waits for an approval to be pending, gives it, and returns it. */
    async approveWave() {
      const { pendingApproval } = await policy.is('AwaitingApproval');
      await policy.annotate({ [APPROVE]: pendingApproval.id });
      return pendingApproval;
    },

    /** Waits until a pass that began after this call has ended, and returns the status that it has left. */
    async decides() {
      await policy.force();
      return (await policy.get()).status;
    },
  });
}

/**
 * Converged groups that share a NodeVersion, and a policy over them alone.
 * @param tracks The label `track` of each group.
 */
export async function createFleet(world, cloud, tracks, spec, options) {
  const name = `fleet-${++count}`;
  const version = await createVersion(world, cloud.OLD);
  const groups = [];
  for (const track of tracks)
    groups.push(await createGroup(world, cloud, { nodeVersion: version, labels: { fleet: name, track } }));
  for (const group of groups) await group.settles('Converged');
  const selector = { matchLabels: { fleet: name } };
  const addPolicy = (suffix, rules, how) =>
    createPolicy(world, name + suffix, { controller: 'scaling-group', selector, ...rules }, how);

  const images = () => groups.map((group) => group.launches());
  return {
    name,
    version,
    groups,
    addPolicy,
    policy: spec && (await addPolicy('', spec, options)),
    /** What each group launches, according to the cloud. */
    images,
    launches: (...expected) => eventually(() => expect(images()).toEqual(expected)),
  };
}

/** Waits until the resource says that a policy holds its change for this reason. */
export function isHeld(resource, why = '') {
  return resource.settles('Waiting', { reason: 'AwaitingRollout', message: expect.stringContaining(why) });
}
