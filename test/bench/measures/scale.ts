/** From 2,000 resources to 20,000: memory, the time for each, and then a restart and the comparisons at that size. */
import { randomInt } from 'node:crypto';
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
  const sizes = tiny ? [1, 3, 7, 10] : [500, 2000, 5000, 20_000];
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
      const scene = { rig, start, dispatcher, controller, workloads, groups, interval: tiny ? 1000 : 40_000 };
      try {
        const rows = [...(await grow(scene, sizes)), await listing(scene)];
        await dispatcher.stop();
        rows.push(...(await editsWhileComparing(scene)), await editsWhileRelisting(scene));
        return [...rows, ...(await restart(scene))];
      } finally {
        for (const fleet of [workloads, groups]) fleet.close();
      }
    }),
  );
}

async function grow({ dispatcher, controller, workloads, groups }, [warmUp, few, some, many]) {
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

  await Promise.all([groups.grow(1), workloads.grow(warmUp)]);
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

/** The dispatcher has already been stopped. */
async function restart({ rig, dispatcher, controller, workloads }) {
  const replicas = [dispatcher, controller];
  await controller.stop();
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

const isComparison = ({ msg, controller }) => msg?.startsWith('compared') && controller === 'keptn-workload';

function comparedSince(dispatcher, line) {
  return until('the comparison', () => dispatcher.logs().slice(line).some(isComparison), PATIENCE);
}

/** Edits one random workload after another until `isOver`, and returns how long each edit took. */
async function editUntil({ workloads }, isOver) {
  const [{ names }, times] = [workloads, []];
  do {
    const name = names[randomInt(names.length)];
    times.push(await sleep(60).then(() => timed(() => workloads.edit(name))));
  } while (!isOver());
  return times;
}

/** Compares the edits during a routine comparison with those in the interval before it. */
async function editsWhileComparing(scene) {
  const { start, interval } = scene;
  const env = { STEWARD_COMPARE_INTERVAL: `${interval}ms`, STEWARD_LOG_LEVEL: 'debug' };
  const dispatcher = await start('dispatcher', env);
  const comparisons = () => dispatcher.logs().filter(isComparison).length;
  const atStart = await editUntil(scene, () => comparisons() > 0);
  const [before, dueAt] = [comparisons(), Date.now() + interval];
  const quiet = await editUntil(scene, () => Date.now() >= dueAt);
  const comparing = await editUntil(scene, () => comparisons() > before);
  const duration = Date.now() - dueAt;
  await dispatcher.stop();

  const rowsOf = ([rank, share]) => [
    [`an edit at that size, ${rank}, ms`, percentile(quiet, share)],
    [`the same during the comparison after a start, ${rank}, ms`, percentile(atStart, share)],
    [`the same during a routine comparison, ${rank}, ms`, percentile(comparing, share)],
    [`during a routine one / without, ${rank}`, percentile(comparing, share) / percentile(quiet, share), atMost(1.3)],
  ];
  return [['a routine comparison, s', duration / 1000], ...Object.entries({ p50: 0.5, p99: 0.99 }).flatMap(rowsOf)];
}

/** A dispatcher has no watch on a kind while it lists that kind again. */
async function editsWhileRelisting(scene) {
  const { start, interval } = scene;
  const dispatcher = await start('dispatcher', { STEWARD_RELIST_INTERVAL: `${interval}ms` });
  const end = Date.now() + 1.5 * interval;
  const times = await editUntil(scene, () => Date.now() >= end);
  // The last passes go on after their status is written.
  await sleep(2000).then(() => dispatcher.stop());
  return ['the slowest edit while the only dispatcher lists the cluster, s', Math.max(...times) / 1000];
}
