/** From sending an edit until a watch shows its status, with nothing else going on. */
import { setTimeout as sleep } from 'node:timers/promises';
import { RELEASED_COMMIT } from '../../support/released.ts';
import { contest } from '../fleet.ts';
import { atMost, percentile } from '../report.ts';
import { timed, withRig } from '../rig.ts';
import { ofBothVersions } from '../versions.ts';

/** Lets the last pass end, which goes on after its status is written. */
const GAP = 60;
/** The objects are edited in turn, and there are more than this. So each has left the cache before its next edit. */
const SMALL_CACHE = { STEWARD_CACHED_WORKFLOWS: '10' };

export async function measure(tiny) {
  // With 20 edits for each object, histories have every length that they can have.
  const [objects, warmUp, edits] = tiny ? [3, 0, 3] : [20, 100, 400];

  async function sample(fleet) {
    await fleet.grow(objects);
    const times = [];
    for (let edit = 0; edit < warmUp + edits; edit++) {
      await sleep(GAP);
      times.push(await timed(() => fleet.edit(fleet.names[edit % objects])));
    }
    return { p50: percentile(times.slice(warmUp), 0.5), p99: percentile(times.slice(warmUp), 0.99) };
  }

  const { now, released } = await ofBothVersions((version) =>
    withRig(
      async (rig) => {
        const steward = (env) => contest(rig, 'steward', rig.steward('keptn-workload', { env }), sample);
        return { uncached: await steward(SMALL_CACHE), cached: await steward() };
      },
      { version },
    ),
  );
  const { informer, go } = await withRig(async (rig) => ({
    informer: await contest(rig, 'informer', rig.informer('informer', 'keptn-workload', 1), sample),
    go: await contest(rig, 'go', rig.go(), sample),
  }));

  const targets = { p50: { cached: atMost(1.5), uncached: atMost(3) }, p99: { cached: atMost(5) } };
  return Object.entries(targets).flatMap(([rank, target]) => [
    [`${rank}, not cached, Steward, ms`, now.uncached[rank]],
    [`${rank}, not cached, ${RELEASED_COMMIT}, ms`, released.uncached[rank]],
    [`${rank}, cached, Steward, ms`, now.cached[rank]],
    [`${rank}, cached, ${RELEASED_COMMIT}, ms`, released.cached[rank]],
    [`${rank}, informer, ms`, informer[rank]],
    [`${rank}, Go, ms`, go[rank]],
    [`${rank}, not cached, Steward / Go`, now.uncached[rank] / go[rank], target.uncached],
    [`${rank}, cached, Steward / informer`, now.cached[rank] / informer[rank], target.cached],
  ]);
}
