/** How long a user waits for a short command. */
import { until } from '../../../infra/sandbox/until.ts';
import { node } from '../../support/program.ts';
import { RELEASED_COMMIT } from '../../support/released.ts';
import { contest } from '../fleet.ts';
import { atMost, percentile } from '../report.ts';
import { timed, withRig } from '../rig.ts';
import { ofBothVersions } from '../versions.ts';

/** What each command cannot do without. */
const FLOORS = {
  help: ['Node with an empty module', ''],
  get: ["Node with Temporal's client and undici", "import '@temporalio/client'; import 'undici';"],
};

export async function measure(tiny) {
  async function median(action) {
    const times = [];
    while (times.length < (tiny ? 1 : 21)) times.push(await timed(action));
    return percentile(times, 0.5);
  }

  const commands = (rig) =>
    contest(rig, 'steward', rig.steward('keptn-workload'), async (fleet) => {
      await fleet.grow(1);
      const get = () => rig.command('get', `keptnworkload/${fleet.names[0]}`, '-n', fleet.namespace);
      await until('the end of the pass', async () => (await get()).includes('Converged'));
      return { help: await median(() => rig.command('--help')), get: await median(get) };
    });

  const { now, released } = await ofBothVersions((version) => withRig(commands, { version }));
  const floors = {};
  for (const [command, [, script]] of Object.entries(FLOORS)) {
    floors[command] = await median(() => node(['--input-type=module', '--eval', script]));
  }
  return Object.entries({ help: ['--help', 0.15], get: ['get of one resource', 0.35] }).flatMap(
    ([command, [label, target]]) => [
      [`${label}, Steward, ms`, now[command]],
      [`${label}, ${RELEASED_COMMIT}, ms`, released[command]],
      [`${label}, Steward / ${RELEASED_COMMIT}`, now[command] / released[command], atMost(target)],
      [`${FLOORS[command][0]} / ${RELEASED_COMMIT}`, floors[command] / released[command]],
    ],
  );
}
