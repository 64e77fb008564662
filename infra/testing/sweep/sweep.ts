/**
 * The fault sweep, based on an idea from the research tool Sieve: record the writes of a clean run, run it again with
 * one fault at one write, and compare the final states.
 */
import { hash } from 'node:crypto';
import { MINUTE } from '../../../resources/duration.ts';
import { messageOf } from '../../../resources/errors.ts';
import { until } from '../../sandbox/until.ts';
import { eventually } from '../eventually.ts';
import type { TestStack } from '../stack.ts';
import { Batch } from './batch.ts';
import { FAULTS, injectFault, stepsDuringHold, type Fault } from './faults.ts';
import type { Script, Step, Trial } from './trial.ts';

/** The options of `sweep`. */
export interface SweepOptions {
  /** The faults to inject. Default: all of them. */
  faults?: readonly Fault[];
  /** The stages of a resource's life whose writes get the faults. Default: all of them. */
  stages?: readonly ('create' | 'change' | 'delete')[];
  /** How many writes to inject each fault into. Default: all of them. */
  sample?: number;
  /** The seed that picks the sample. Default: 1. */
  seed?: number;
  /** How many reruns run at the same time. Default: 12. */
  concurrency?: number;
  /** How long a run gets to reach each state, in milliseconds. Default: 60,000. */
  timeout?: number;
}

/** The result of a sweep in which no rerun failed. */
export interface SweepReport {
  /** The writes of the clean run, each as `<stage>: <method> <path>`. */
  writes: string[];
  /** The number of reruns in which the fault was injected. */
  tried: number;
  /** The number of reruns that needed fewer writes than the clean run, and so ended before their fault was injected. */
  missed: number;
  /** The number of reruns that ended blocked with `OutcomeUnknown`, because a step has no `recover`. Absent if none did. */
  unknown?: number;
}

const ALL_FAULTS = Object.keys(FAULTS) as Fault[];

const STAGES: readonly Stage[] = [
  { name: 'create', before: [], step: 1 },
  { name: 'change', before: [1], step: 2 },
  { name: 'delete', before: [1], step: 'delete' },
];
const ALL_STAGES = STAGES.map(({ name }) => name);

interface Stage {
  name: NonNullable<SweepOptions['stages']>[number];
  before: Step[];
  step: Step;
}

interface Rerun {
  stage: Stage;
  /** The position of the write among the stage's writes. */
  index: number;
  fault: Fault;
}

/** The final state and the writes of each clean run, keyed by the run's steps. */
type CleanRuns = Map<string, { state: unknown; writes: string[] }>;

/**
 * Runs a scenario without faults, and then again for each fault at each write. Throws with a list of the reruns that
 * did not end in the clean run's state, that broke the scenario's invariant, or in which a `once` step took effect
 * twice. Run only one sweep at a time on a stack.
 */
export async function sweep<State>(
  stack: TestStack,
  script: Script<State>,
  options: SweepOptions = {},
): Promise<SweepReport> {
  const { faults = ALL_FAULTS, sample = Infinity, seed = 1, concurrency = 12, timeout = MINUTE } = options;
  const { stages: stageNames = ALL_STAGES } = options;
  validateChoice('faults', faults, ALL_FAULTS);
  validateChoice('stages', stageNames, ALL_STAGES);
  validateCounts({ sample, concurrency });
  const stages = STAGES.filter(({ name }) => stageNames.includes(name));
  const clean = await runClean(new Batch(stack, timeout), script, stages, faults);
  const writes = stages.flatMap((stage) =>
    (clean.get(String(stepsOf(stage)))?.writes ?? []).map((write, index) => ({ stage, index, write })),
  );
  if (writes.length === 0) throw new Error('the clean run made no write that mentions its name or one of its marks');

  const reruns = faults.flatMap((fault) => {
    const sortKey = ({ stage, index }: Omit<Rerun, 'fault'>) =>
      hash('sha256', String([seed, fault, stage.name, index]));
    const shuffled = writes.toSorted((a, b) => sortKey(a).localeCompare(sortKey(b)));
    return shuffled.slice(0, sample).map(({ stage, index }) => ({ stage, index, fault }));
  });
  const results: Result[] = [];
  for (const plans of inBatches(reruns, concurrency)) {
    const batch = new Batch(stack, timeout);
    const prepare = (trial: Trial, { stage }: Rerun) => trial.prepare(script, stage.before);
    results.push(...(await batch.run(plans, prepare, (trial, plan) => rerun(trial, plan, batch, clean, timeout))));
  }

  const failures = results.flatMap(({ failure }) => failure ?? []);
  if (failures.length > 0) {
    throw new Error(`${failures.length} of ${results.length} reruns failed (seed ${seed}):\n${failures.join('\n')}`);
  }
  const tried = results.filter(({ injected }) => injected).length;
  const unknown = results.filter((result) => result.unknown).length;
  const counts = { tried, missed: results.length - tried, ...(unknown > 0 && { unknown }) };
  return { writes: writes.map(({ stage, write }) => `${stage.name}: ${write}`), ...counts };
}

function validateChoice(option: string, chosen: readonly string[], known: readonly string[]): void {
  if (chosen.length === 0 || !chosen.every((one) => known.includes(one))) {
    throw new Error(`${option}: expected some of ${known.join(', ')}, got ${JSON.stringify(chosen)}`);
  }
}

function validateCounts(counts: Record<string, number>): void {
  for (const [name, count] of Object.entries(counts)) {
    if (!(count >= 1)) throw new Error(`${name}: expected at least 1, got ${count}`);
  }
}

function stepsOf({ before, step }: Stage, fault?: Fault): Step[] {
  return [...before, step, ...(fault ? stepsDuringHold(fault, step) : [])];
}

/** Does one clean run for each sequence of steps that a rerun can take. */
async function runClean(
  batch: Batch,
  script: Script,
  stages: readonly Stage[],
  faults: readonly Fault[],
): Promise<CleanRuns> {
  const sequences = stages.flatMap((stage) => [undefined, ...faults].map((fault) => stepsOf(stage, fault)));
  const distinct = [...new Map(sequences.map((steps) => [String(steps), steps])).values()];
  const prepare = (trial: Trial, steps: Step[]) => trial.prepare(script, steps.slice(0, -1));

  async function record(trial: Trial, steps: Step[]) {
    const writes: string[] = [];
    trial.onWrite = (write) => (writes.push(trial.describe(write)), write.pass());
    await trial.take(steps.at(-1) as Step);
    const state = await trial.settle();
    trial.onWrite = undefined;
    await trial.confirm(state);
    return [String(steps), { state, writes }] as const;
  }
  try {
    return new Map(await batch.run(distinct, prepare, record));
  } catch (cause) {
    throw new Error(`a run without any fault failed: ${messageOf(cause)}`);
  }
}

/** Killing the worker affects every trial in the batch, so reruns with the `killed` fault get their own batches. */
function* inBatches(reruns: readonly Rerun[], size: number): Generator<Rerun[]> {
  for (const group of Map.groupBy(reruns, ({ fault }) => fault === 'killed').values()) {
    while (group.length > 0) yield group.splice(0, size);
  }
}

interface Result {
  injected: boolean;
  unknown?: boolean;
  failure?: string;
}

async function rerun(
  trial: Trial,
  { stage, index, fault }: Rerun,
  batch: Batch,
  clean: CleanRuns,
  timeout: number,
): Promise<Result> {
  const taken = Promise.withResolvers<void>();
  let injection: { write: string; done: Promise<void> } | undefined;
  let count = 0;
  trial.onWrite = (write) => {
    if (count++ !== index) return write.pass();
    const done = taken.promise.then(() => injectFault(fault, write, trial, stage.step, () => batch.kill()));
    injection = { write: trial.describe(write), done };
    return done;
  };

  try {
    await trial.take(stage.step).finally(taken.resolve);
    await until('the write', async () => injection ?? trial.check().then(() => true), { timeout });
    trial.onWrite = undefined;
    await injection?.done;
    const expected = clean.get(String(stepsOf(stage, injection && fault)));
    const outcome = await eventually(async () => {
      // A repeated step is reported by its name, and not by the wrong state that it leads to.
      if (trial.hasRepeatedStep || (await trial.awaitsPerson())) return undefined;
      return { state: await trial.check(expected) };
    }, timeout);
    trial.assertOnce();
    if (outcome) await trial.confirm(outcome.state);
    return { injected: injection !== undefined, unknown: !outcome };
  } catch (error) {
    const what = injection ? `(${injection.write}) ${FAULTS[fault]}` : 'was never made';
    const failure = `  ${stage.name}, ${trial.name}: write ${index + 1} ${what}\n    ${messageOf(error)}`;
    return { injected: injection !== undefined, failure };
  }
}
