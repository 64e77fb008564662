/** From ending one of two replicas until an edit to each of 20 objects is handled. Some were the dead one's. */
import { setTimeout as sleep } from 'node:timers/promises';
import { RELEASED_COMMIT } from '../../support/released.ts';
import { contest } from '../fleet.ts';
import { atLeast, atMost } from '../report.ts';
import { timed, withRig } from '../rig.ts';
import { ofBothVersions } from '../versions.ts';

const SHORT_LEASE = ['lease-duration=3s', 'renew-deadline=2s', 'retry-period=500ms'].map(
  (flag) => `--leader-elect-${flag}`,
);

export async function measure(tiny) {
  function seconds(rig, name, start, end) {
    return contest(rig, name, start(), async (fleet, victim) => {
      // Handled by the first alone, so that it holds the lease, or has workflows in its cache.
      await fleet.grow(tiny ? 1 : 10);
      const survivor = await start();
      await fleet.grow(tiny ? 1 : 10);
      const editAll = () => Promise.all(fleet.names.map((one) => fleet.edit(one)));
      for (let round = 0; round < (tiny ? 0 : 3); round++) await editAll().then(() => sleep(500));
      const time = await timed(() => (void victim[end](), editAll()));
      await survivor.kill();
      return time / 1000;
    });
  }

  async function steward(rig) {
    const after = (end) => seconds(rig, 'steward', () => rig.steward('keptn-workload'), end);
    return { killed: await after('kill'), stopped: await after('stop') };
  }

  const { now, released } = await ofBothVersions((version) => withRig(steward, { version }));
  const go = await withRig((rig) => seconds(rig, 'go', () => rig.go(...(tiny ? SHORT_LEASE : [])), 'kill'));
  return [
    ['kill -9, Steward, s', now.killed],
    [`kill -9, ${RELEASED_COMMIT}, s`, released.killed],
    ['kill -9, Go, s', go],
    [`kill -9, Steward / ${RELEASED_COMMIT}`, now.killed / released.killed, atMost(1)],
    ['kill -9, Go / Steward', go / now.killed, atLeast(5)],
    ['SIGTERM, Steward, s', now.stopped],
    [`SIGTERM, ${RELEASED_COMMIT}, s`, released.stopped],
    [`SIGTERM, Steward / ${RELEASED_COMMIT}`, now.stopped / released.stopped, atMost(0.5)],
  ];
}
