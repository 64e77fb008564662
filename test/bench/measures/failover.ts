/** From ending one of two replicas until an edit to each of 20 objects is handled. Some were the dead one's. */
import { setTimeout as sleep } from 'node:timers/promises';
import { RELEASED_COMMIT } from '../../support/released.ts';
import { contest } from '../fleet.ts';
import { atLeast, atMost, percentile } from '../report.ts';
import { timed, withRig } from '../rig.ts';
import { ofBothVersions } from '../versions.ts';

const SHORT_LEASE = ['lease-duration=3s', 'renew-deadline=2s', 'retry-period=500ms'].map(
  (flag) => `--leader-elect-${flag}`,
);

const QUIET = 3000;
const [kill, stop, leave] = [(one) => one.kill(), (one) => one.stop(), () => {}];

export async function measure(tiny) {
  function seconds(rig, name, start, end) {
    return contest(rig, name, start(), async (fleet, victim) => {
      // Handled by the first alone, so that it holds the lease, or has workflows in its cache.
      await fleet.grow(tiny ? 1 : 10);
      const survivor = await start();
      await fleet.grow(tiny ? 1 : 10);
      const edit = (names) => Promise.all(names.map((name) => fleet.edit(name)));
      // As in a cluster, the replicas are warm and idle, and the workflows have histories of every length.
      for (let first = 1; first < fleet.names.length; first++) await edit(fleet.names.slice(first));
      await sleep(tiny ? 0 : QUIET);
      const time = await timed(() => (void end(victim), edit(fleet.names)));
      await survivor.kill();
      return time / 1000;
    });
  }

  async function steward(rig) {
    // A single trial depends on whether Temporal happens to hand the dying replica one more task.
    async function after(end) {
      const trials = [];
      while (trials.length < (tiny ? 1 : 5))
        trials.push(await seconds(rig, 'steward', () => rig.steward('keptn-workload'), end));
      return percentile(trials, 0.5);
    }
    return { killed: await after(kill), stopped: await after(stop), undisturbed: await after(leave) };
  }

  const { now, released } = await ofBothVersions((version) => withRig(steward, { version }));
  const go = await withRig((rig) => seconds(rig, 'go', () => rig.go(...(tiny ? SHORT_LEASE : [])), kill));
  return [
    ['kill -9, Steward, s', now.killed],
    [`kill -9, ${RELEASED_COMMIT}, s`, released.killed],
    ['kill -9, Go, s', go],
    [`kill -9, Steward / ${RELEASED_COMMIT}`, now.killed / released.killed, atMost(1)],
    ['kill -9, Go / Steward', go / now.killed, atLeast(5)],
    ['SIGTERM, Steward, s', now.stopped],
    [`SIGTERM, ${RELEASED_COMMIT}, s`, released.stopped],
    [`SIGTERM, Steward / ${RELEASED_COMMIT}`, now.stopped / released.stopped, atMost(0.5)],
    ['the same edits with no failover, Steward, s', now.undisturbed],
  ];
}
