/** From creating the first of many new objects until the last one has its status, and what that costs. */
import { setTimeout as sleep } from 'node:timers/promises';
import { RELEASED_COMMIT } from '../../support/released.ts';
import { contest } from '../fleet.ts';
import { atLeast, atMost } from '../report.ts';
import { CONCURRENCIES, processorTime, timed, withRig } from '../rig.ts';
import { currentVersion, ofBothVersions } from '../versions.ts';

/** Steward looks at a workflow again a few seconds after its signal. That is a part of what an object costs. */
const AFTERMATH = 6000;

export async function measure(tiny) {
  const [warmUp, count] = tiny ? [1, 5] : [100, 1000];

  /** Returns objects per second, and the processor time for each object in each of the processes. */
  async function flood(fleet, processes = {}) {
    const settle = () => sleep(tiny || !processes.Steward ? 0 : AFTERMATH);
    const used = () => Promise.all(Object.values(processes).map(processorTime));
    await fleet.grow(warmUp).then(settle);
    const before = await used();
    const rate = (count / (await timed(() => fleet.grow(count)))) * 1000;
    const after = await settle().then(used);
    const costs = Object.keys(processes).map((name, index) => [name, (after[index] - before[index]) / count]);
    return { rate, costs: Object.fromEntries(costs) };
  }

  const steward = (rig) =>
    contest(rig, 'steward', rig.steward('keptn-workload'), (fleet, { daemon }) => {
      const { temporal, kubernetes } = rig.stack;
      const servers = { Temporal: temporal.server, 'the API server': kubernetes.apiServer, etcd: kubernetes.etcd };
      return flood(fleet, { Steward: daemon, ...servers });
    });
  const { now, released } = await ofBothVersions((version) => withRig(steward, { version }));

  // Each baseline gets new servers too, because full ones are slower.
  const baseline = (name, start) =>
    withRig((rig) => contest(rig, name, start(rig), (fleet, { daemon }) => flood(fleet, { own: daemon })));
  const informers = [];
  for (const workers of tiny ? [1] : [1, ...CONCURRENCIES])
    informers.push(await baseline('informer', (rig) => rig.informer('informer', 'keptn-workload', workers)));
  const [serial, informer] = [informers[0], informers.toSorted((a, b) => b.rate - a.rate)[0]];
  const go = await baseline('go', (rig) => rig.go());
  const bare = await baseline('bare', (rig) => rig.bareTemporal('keptn-workload'));
  const bareAsInImage = await baseline('bare', (rig) => rig.bareTemporal('keptn-workload', currentVersion()));
  return [
    ['Steward, objects/s', now.rate],
    [`${RELEASED_COMMIT}, objects/s`, released.rate],
    ['informer, objects/s', informer.rate],
    ['serial, objects/s', serial.rate],
    ['Go, objects/s', go.rate],
    ['bare Temporal, objects/s', bare.rate],
    ['Steward / informer', now.rate / informer.rate, atLeast(0.25)],
    ['bare Temporal / informer', bare.rate / informer.rate],
    ...Object.entries(now.costs).map(([name, cost]) => [`processor time for each of Steward's, in ${name}, ms`, cost]),
    [`processor time for each, in ${RELEASED_COMMIT}, ms`, released.costs.Steward],
    ['processor time for each, in the informer, ms', informer.costs.own],
    ['processor time for each, in bare Temporal, ms', bare.costs.own],
    [`processor time, Steward / ${RELEASED_COMMIT}`, now.costs.Steward / released.costs.Steward, atMost(0.5)],
    [`processor time, bare Temporal / ${RELEASED_COMMIT}`, bare.costs.own / released.costs.Steward],
    ["the same, with the image's flags", bareAsInImage.costs.own / released.costs.Steward],
  ];
}
