/** From 2,000 resources to 20,000: memory, the time for each, and then a restart and the comparisons at that size. */
import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../../../infra/sandbox/until.ts';
import { Fleet } from '../fleet.ts';
import { groupsOn, withAws } from '../groups.ts';
import { liveHeapMiB, WEIGHABLE } from '../heap.ts';
import { atMost, percentile } from '../report.ts';
import { residentMiB, timed, withRig } from '../rig.ts';

const CONTROLLERS = 'keptn-workload,scaling-group';
const PATIENCE = { timeout: 5 * 60_000 };

export function measure(tiny) {
  const sizes = tiny ? [3, 7, 10] : [2000, 5000, 20_000];
  return withRig((rig) =>
    withAws(async (aws) => {
      const start = (roles, env) => rig.steward(CONTROLLERS, { roles, env: { ...aws.environment, ...env } });
      const [dispatcher, controller] = await Promise.all([
        start('dispatcher', WEIGHABLE),
        start('controller'),
        start('cloud'),
      ]);
      const workloads = await Fleet.open(rig, 'steward');
      const groups = await Fleet.open(rig, 'steward', await groupsOn(rig, aws, 'prod'));
      const scene = { rig, start, dispatcher, controller, workloads, groups, edits: tiny ? 2 : 200 };
      try {
        const rows = [...(await grow(scene, sizes)), await listing(scene), ...(await restart(scene))];
        return [...rows, ...(await editsWhileComparing(scene))];
      } finally {
        for (const fleet of [workloads, groups]) fleet.close();
      }
    }),
  );
}

async function grow({ dispatcher, controller, workloads, groups }, [few, some, many]) {
  async function growTo(size, meanwhile) {
    const [count, start] = [size - workloads.names.length, performance.now()];
    const handled = await workloads.add(count);
    await meanwhile?.(handled);
    await Promise.all(handled);
    const each = (performance.now() - start) / count;
    const resident = { controller: await residentMiB(controller), dispatcher: await residentMiB(dispatcher) };
    return { size, each, ...resident, heap: await liveHeapMiB(dispatcher) };
  }

  let edit;
  async function editAnotherKind(handled) {
    // By now the dispatcher has got as far ahead of the workers as it will.
    await handled[handled.length >> 2];
    edit = await timed(() => Promise.all([groups.expect(groups.names[0]), groups.shape.release()]));
  }

  await groups.grow(1);
  const steps = [await growTo(few), await growTo(some, editAnotherKind), await growTo(many)];
  const [first, , last] = steps;
  const further = (part) => ((last[part] - first[part]) * 1024) / (many - few);
  return [
    ['an edit of another kind during the flood, s', edit / 1000, atMost(2)],
    ...steps.map((at) => [`controller at ${at.size}, MiB resident`, at.controller, at.size === some && atMost(256)]),
    ...steps.map((at) => [`dispatcher at ${at.size}, MiB resident`, at.dispatcher]),
    ['dispatcher, KiB resident for each further resource', further('dispatcher'), atMost(4)],
    ['dispatcher, KiB of live heap for each further resource', further('heap'), atMost(4)],
    ...steps.map((at) => [`ms for each new resource up to ${at.size}`, at.each]),
    [`up to ${many} / up to ${few}`, last.each / first.each, atMost(1.3)],
  ];
}

async function listing({ rig, workloads }) {
  let table;
  const time = await timed(async () => (table = await rig.command('get', '-A')));
  if (!table.includes(workloads.names.at(-1))) throw new Error('steward get has left out a workload');
  return ['steward get over all of them, s', time / 1000];
}

async function restart({ rig, dispatcher, controller, workloads }) {
  const replicas = [dispatcher, controller];
  // The last passes go on after their status is written.
  await sleep(2000);
  await Promise.all(replicas.map((one) => one.stop()));
  const [writes, logged] = [rig.writes().length, dispatcher.logs().length];
  const edited = workloads.names.at(-1);
  const handled = workloads.edit(edited);

  await Promise.all(replicas.map((one) => one.start()));
  const [delay, comparison] = await Promise.all([timed(() => handled), timed(() => comparedSince(dispatcher, logged))]);
  await sleep(2000);

  const others = rig
    .writes()
    .slice(writes)
    .filter(({ objectRef }) => !objectRef.name?.startsWith(edited));
  return [
    ['restart: passes, but for the edited one', (await controller.metric('steward_passes_total')) - 1, atMost(0)],
    ['restart: API writes, but for the edited one', others.length, atMost(0)],
    ['restart: from ready until an edit made meanwhile is handled, s', delay / 1000, atMost(5)],
    ['restart: from ready until the comparison has ended, s', comparison / 1000],
  ];
}

function comparedSince(dispatcher, line) {
  const compared = ({ msg, controller }) => msg?.startsWith('compared') && controller === 'keptn-workload';
  return until('the comparison', () => dispatcher.logs().slice(line).some(compared), PATIENCE);
}

/** The second dispatcher starts each comparison a second after the last one has ended. */
async function editsWhileComparing({ start, dispatcher, workloads, edits }) {
  const names = workloads.names.values();
  async function sample() {
    const times = [];
    while (times.length < 2 * edits)
      times.push(await sleep(60).then(() => timed(() => workloads.edit(names.next().value))));
    return { p50: percentile(times.slice(edits), 0.5), p99: percentile(times.slice(edits), 0.99) };
  }

  const quiet = await sample();
  await dispatcher.stop();
  await start('dispatcher', { STEWARD_COMPARE_INTERVAL: '1s' });
  const comparing = await sample();
  return ['p50', 'p99'].flatMap((rank) => [
    [`an edit at that size, ${rank}, ms`, quiet[rank]],
    [`the same during comparisons, ${rank}, ms`, comparing[rank]],
    [`during comparisons / without, ${rank}`, comparing[rank] / quiet[rank], rank === 'p50' && atMost(1.3)],
  ]);
}
