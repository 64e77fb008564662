/** From ending one of two replicas until an edit to each of 20 objects is handled. Some were the dead one's. */
import { setTimeout as sleep } from 'node:timers/promises';
import { contest } from '../fleet.ts';
import { atLeast, atMost } from '../report.ts';
import { timed, withRig } from '../rig.ts';

const SHORT_LEASE = ['lease-duration=3s', 'renew-deadline=2s', 'retry-period=500ms'].map(
  (flag) => `--leader-elect-${flag}`,
);

export function measure(tiny) {
  return withRig(async (rig) => {
    async function seconds(name, start, end) {
      async function fail(fleet, victim) {
        // Handled by the first alone, so that it holds the lease, or has workflows in its cache.
        await fleet.grow(tiny ? 1 : 10);
        const survivor = await start();
        await fleet.grow(tiny ? 1 : 10);
        const editAll = () => Promise.all(fleet.names.map((one) => fleet.edit(one)));
        for (let round = 0; round < (tiny ? 0 : 3); round++) await editAll().then(() => sleep(500));
        const time = await timed(() => (void end(victim), editAll()));
        await survivor.kill();
        return time / 1000;
      }
      return contest(rig, name, start(), fail);
    }

    const steward = () => rig.steward('keptn-workload');
    const killed = await seconds('steward', steward, (replica) => replica.kill());
    const stopped = await seconds('steward', steward, (replica) => replica.stop());
    const go = await seconds(
      'go',
      () => rig.go(...(tiny ? SHORT_LEASE : [])),
      (leader) => leader.kill(),
    );
    return [
      ['kill -9, Steward, s', killed, atMost(4)],
      ['kill -9, Go, s', go],
      ['kill -9, Go / Steward', go / killed, atLeast(5)],
      ['SIGTERM, Steward, s', stopped, atMost(1)],
    ];
  });
}
