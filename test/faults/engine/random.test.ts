import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { WorkflowNotFoundError } from '@temporalio/client';
import * as fc from 'fast-check';
import { REQUESTED_AT, SUSPEND } from '../../../resources/object.ts';
import { eventually } from '../../support/eventually.ts';
import { useWorld } from '../../support/world.ts';
import { FAMILIES } from '../support/kinds.ts';
import { useOutside } from '../support/outside.ts';
import { editAll, PATIENCE, Population } from '../support/population.ts';

const SEED = Number(process.env.FAULTS_SEED || 1);
const RUNS = process.env.FAULTS === 'all' ? 30 : 4;
if (!Number.isSafeInteger(SEED)) throw new Error(`FAULTS_SEED must be a whole number, not ${process.env.FAULTS_SEED}`);

const world = useWorld();
const outside = useOutside(world);
let [steward, count] = [undefined, 0];

beforeAll(async () => {
  const env = { ...outside.env, STEWARD_COMPARE_INTERVAL: '1s' };
  outside.replica = steward = await world.startSteward({ args: outside.args, env });
});

const annotate = (member, annotations) => member.exists && member.annotate(annotations);

const ACTIONS = {
  /** It creates one that was deleted anew. */
  edit: (member) => member.edit(),
  /** Back to the spec before, whose revision may look handled. */
  revert: (member) => member.edit(Math.max(0, member.release - 1)),
  delete: (member) => member.remove(),
  suspend: (member) => annotate(member, { [SUSPEND]: 'at random' }),
  resume: (member) => annotate(member, { [SUSPEND]: null }),
  request: (member) => annotate(member, { [REQUESTED_AT]: randomUUID() }),
  signal: (member) =>
    eventually(() =>
      member
        .workflow((handle) => handle.signal('reconcile'))
        .catch((error) => expect(error).toBeInstanceOf(WorkflowNotFoundError)),
    ),
};

/** The gap before a step decides what it meets: a signal on its way, a pass, or a resource at rest. */
const step = fc.tuple(
  fc.constantFrom(0, 0, 20, 100, 400, 1000),
  fc.constantFrom('edit', 'edit', ...Object.keys(ACTIONS)),
);
/** A sequence for one resource of each family. They run side by side. */
const sequences = fc.record(
  Object.fromEntries(Object.keys(FAMILIES).map((family) => [family, fc.array(step, { minLength: 6, maxLength: 12 })])),
  { noNullPrototype: true },
);

async function play(member, steps) {
  for (const [gap, action] of steps) await sleep(gap).then(() => ACTIONS[action](member));
}

async function resumeAll(population) {
  const isSuspended = async (member) => member.exists && SUSPEND in ((await member.get()).metadata.annotations ?? {});
  const flags = await Promise.all(population.members.map(isSuspended));
  const suspended = population.members.filter((_, index) => flags[index]);
  await Promise.all([population.settles('Suspended', suspended), population.converges(population.without(suspended))]);
  await Promise.all(suspended.map(ACTIONS.resume));
}

/** Quiet means that whole comparisons go by without a signal, a pass, a write or an outside call. */
async function goesQuiet() {
  const activity = async () => ({
    signals: await steward.metric('steward_signals_total'),
    passes: await steward.metric('steward_passes_total'),
    writes: world.writes().length,
    calls: [...outside.clouds.all, outside.cf].map(({ calls }) => calls.length),
  });
  await eventually(async () => {
    const before = await activity();
    await steward.compares('keptn-workload');
    expect(await activity()).toEqual(before);
    expect(Math.min(before.signals, before.passes, before.writes)).toBeGreaterThan(0);
  });
}

test(
  `random edits, deletions, suspensions and forced passes end at the last spec, and go quiet (FAULTS_SEED=${SEED})`,
  async () => {
    const property = fc.asyncProperty(sequences, async (byFamily) => {
      const population = await Population.prepare(outside, { suffix: `-run${++count}x` });
      const { members } = population;
      await editAll(members);
      await Promise.all(members.map((member) => play(member, byFamily[member.family])));

      await resumeAll(population);
      await population.converges();
      for (const member of members.filter(({ exists }) => !exists)) await eventually(() => member.expectRemoved());
      await goesQuiet();
      await Promise.all(members.map((member) => member.verify()));
      // Their polls would be noise in the later runs.
      await Promise.all(members.map((member) => member.remove()));
    });
    // Timing has a part in any failure, so a shrunk sequence would say little for the minutes that it takes.
    await fc.assert(property, { seed: SEED, numRuns: RUNS, endOnFailure: true, includeErrorInReport: true });
  },
  2 * PATIENCE + RUNS * 60_000,
);
