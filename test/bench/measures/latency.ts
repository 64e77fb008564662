/** From sending an edit until a watch shows its status, with nothing else going on. */
import { setTimeout as sleep } from 'node:timers/promises';
import { contest } from '../fleet.ts';
import { atMost, percentile } from '../report.ts';
import { timed, withRig } from '../rig.ts';

/** Lets the last pass end, which goes on after its status is written. */
const GAP = 60;

export function measure(tiny) {
  const [objects, warmUp, edits] = tiny ? [3, 0, 3] : [20, 60, 200];

  async function sample(fleet) {
    await fleet.grow(objects);
    const times = [];
    for (let edit = 0; edit < warmUp + edits; edit++) {
      await sleep(GAP);
      times.push(await timed(() => fleet.edit(fleet.names[edit % objects])));
    }
    return { p50: percentile(times.slice(warmUp), 0.5), p99: percentile(times.slice(warmUp), 0.99) };
  }

  return withRig(async (rig) => {
    const informer = await contest(rig, 'informer', rig.informer('informer', 'keptn-workload', 1), sample);
    const go = await contest(rig, 'go', rig.go(), sample);
    const steward = await contest(rig, 'steward', rig.steward('keptn-workload'), sample);
    return Object.entries({ p50: 2, p99: 5 }).flatMap(([rank, target]) => [
      [`${rank}, Steward, ms`, steward[rank]],
      [`${rank}, informer, ms`, informer[rank]],
      [`${rank}, Go, ms`, go[rank]],
      [`${rank}, Steward / informer`, steward[rank] / informer[rank], atMost(target)],
    ]);
  });
}
