/** From sending an edit until a watch shows its status, with nothing else going on. */
import { setTimeout as sleep } from 'node:timers/promises';
import { RELEASED_COMMIT } from '../../support/released.ts';
import { contest } from '../fleet.ts';
import { atMost, percentile } from '../report.ts';
import { processorTime, timed, withRig } from '../rig.ts';
import { ofBothVersions } from '../versions.ts';

/** Lets the last pass end, which goes on after its status is written. */
const GAP = 60;
/** The objects are edited in turn, and there are more than this. So each has left the cache before its next edit. */
const SMALL_CACHE = { STEWARD_CACHED_WORKFLOWS: '10' };

export async function measure(tiny) {
  // Each object gets so many edits that its history has every length that it can have.
  const [objects, warmUp, edits] = tiny ? [3, 0, 3] : [20, 100, 240];

  async function sample(fleet, { daemon }) {
    await fleet.grow(objects);
    const times = [];
    let used;
    for (let edit = 0; edit < warmUp + edits; edit++) {
      if (edit === warmUp) used = await processorTime(daemon);
      await sleep(GAP);
      times.push(await timed(() => fleet.edit(fleet.names[edit % objects])));
    }
    const cost = ((await processorTime(daemon)) - used) / edits;
    return { cost, p50: percentile(times.slice(warmUp), 0.5), p99: percentile(times.slice(warmUp), 0.99) };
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
  const { informer, go, bare } = await withRig(async (rig) => ({
    informer: await contest(rig, 'informer', rig.informer('informer', 'keptn-workload', 1), sample),
    go: await contest(rig, 'go', rig.go(), sample),
    bare: await contest(rig, 'bare', rig.bareTemporal('keptn-workload'), sample),
  }));

  const targets = { p50: { cached: atMost(1.5), uncached: atMost(3) }, p99: { cached: atMost(5) } };
  const latencies = Object.entries(targets).flatMap(([rank, target]) => [
    [`${rank}, not cached, Steward, ms`, now.uncached[rank]],
    [`${rank}, not cached, ${RELEASED_COMMIT}, ms`, released.uncached[rank]],
    [`${rank}, cached, Steward, ms`, now.cached[rank]],
    [`${rank}, cached, ${RELEASED_COMMIT}, ms`, released.cached[rank]],
    [`${rank}, cached, bare Temporal, ms`, bare[rank]],
    [`${rank}, informer, ms`, informer[rank]],
    [`${rank}, Go, ms`, go[rank]],
    [`${rank}, not cached, Steward / Go`, now.uncached[rank] / go[rank], target.uncached],
    [`${rank}, cached, Steward / informer`, now.cached[rank] / informer[rank], target.cached],
    [`${rank}, cached, bare Temporal / informer`, bare[rank] / informer[rank]],
  ]);
  return [
    ...latencies,
    ['processor time for an edit, not cached, Steward, ms', now.uncached.cost],
    [`the same, ${RELEASED_COMMIT}, ms`, released.uncached.cost],
    [`the same, Steward / ${RELEASED_COMMIT}`, now.uncached.cost / released.uncached.cost],
  ];
}
