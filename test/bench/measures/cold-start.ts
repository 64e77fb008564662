/** From starting a process that has never seen the cluster's objects until the last of them has its status. */
import { RELEASED_COMMIT } from '../../support/released.ts';
import { DEPLOYMENTS, Fleet } from '../fleet.ts';
import { atLeast } from '../report.ts';
import { timed, withRig } from '../rig.ts';
import { ofBothVersions } from '../versions.ts';

export async function measure(tiny) {
  const count = tiny ? 5 : 1000;

  async function rate(fleet, start, { timesStart = true } = {}) {
    const handled = await fleet.add(count);
    const started = start();
    if (!timesStart) await started;
    const time = await timed(() => Promise.all([started, ...handled]));
    fleet.close();
    return (count / time) * 1000;
  }

  const steward = async (rig) => rate(await Fleet.open(rig, 'steward'), () => rig.steward('keptn-workload'));
  const { now, released } = await ofBothVersions((version) => withRig(steward, { version }));
  const go = await withRig(async (rig) => rate(await Fleet.open(rig, 'go', DEPLOYMENTS), () => rig.go()));
  // Bare Temporal bundles its workflow when it starts, which a real program would have done beforehand.
  const bare = await withRig(async (rig) =>
    rate(await Fleet.open(rig, 'bare'), () => rig.bareTemporal('keptn-workload'), { timesStart: false }),
  );
  return [
    ['Steward, objects/s', now],
    [`${RELEASED_COMMIT}, objects/s`, released],
    ['Go, objects/s', go],
    ['Steward / Go', now / go, atLeast(0.4)],
    ['bare Temporal, without its start / Go', bare / go],
  ];
}
