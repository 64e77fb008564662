/**
 * The fault sweep, after an idea of the research tool Sieve: record the writes of a clean run, run it again with one
 * fault at one write, and compare the end states.
 */
import { MINUTE } from '../../../resources/duration.ts';
import { messageOf } from '../../../resources/errors.ts';
import { hash } from '../../../resources/json.ts';
import { until } from '../../sandbox/until.ts';
import type { TestStack } from '../stack.ts';
import { FAULTS, meddling, strike, type Fault } from './faults.ts';
import type { Script, Step, Trial } from './trial.ts';
import { Wave } from './batch.ts';

export interface SweepOptions {
  /** Default: all. */
  faults?: readonly Fault[];
  /** How many writes each fault strikes. Default: all. */
  sample?: number;
  /** Picks the sample. */
  seed?: number;
  /** How many reruns go side by side. */
  concurrency?: number;
  /** How long a run gets to reach each state, in milliseconds. */
  timeout?: number;
}

export interface SweepReport {
  /** Of the clean run. */
  writes: string[];
  /** Reruns in which the fault struck. */
  tried: number;
  /** Reruns that took fewer writes than the clean run, and ended before their fault's turn. */
  missed: number;
}

const STAGES: readonly Stage[] = [
  { name: 'create', before: [], step: 1 },
  { name: 'change', before: [1], step: 2 },
  { name: 'delete', before: [1], step: 'delete' },
];

interface Stage {
  name: string;
  before: Step[];
  step: Step;
}

interface Rerun {
  stage: Stage;
  /** Of the write, among the stage's. */
  index: number;
  fault: Fault;
}

/** By the steps that led to it. */
type CleanRuns = Map<string, { state: unknown; writes: string[] }>;

/** Throws with a list of the reruns that went wrong. One at a time on a stack. */
export async function sweep<State>(
  stack: TestStack,
  script: Script<State>,
  options: SweepOptions = {},
): Promise<SweepReport> {
  const {
    faults = Object.keys(FAULTS) as Fault[],
    sample = Infinity,
    seed = 1,
    concurrency = 12,
    timeout = MINUTE,
  } = options;
  check(faults, { sample, concurrency });
  const clean = await runClean(new Wave(stack, timeout), script, faults);
  const writes = STAGES.flatMap((stage) =>
    (clean.get(String(stepsOf(stage)))?.writes ?? []).map((write, index) => ({ stage, index, write })),
  );
  if (writes.length === 0) throw new Error('the clean run made no write that mentions its name or one of its marks');

  const reruns = faults.flatMap((fault) => {
    const lot = ({ stage, index }: Omit<Rerun, 'fault'>) => hash([seed, fault, stage.name, index]);
    const shuffled = writes.toSorted((a, b) => lot(a).localeCompare(lot(b)));
    return shuffled.slice(0, sample).map(({ stage, index }) => ({ stage, index, fault }));
  });
  const results: Result[] = [];
  for (const plans of inWaves(reruns, concurrency)) {
    const wave = new Wave(stack, timeout);
    const prepare = (trial: Trial, { stage }: Rerun) => trial.prepare(script, stage.before);
    results.push(...(await wave.run(plans, prepare, (trial, plan) => rerun(trial, plan, wave, clean, timeout))));
  }

  const failures = results.flatMap(({ failure }) => failure ?? []);
  if (failures.length > 0) {
    throw new Error(
      `${failures.length} of ${results.length} reruns went wrong (seed ${seed}):\n${failures.join('\n')}`,
    );
  }
  const tried = results.filter(({ struck }) => struck).length;
  return { writes: writes.map(({ stage, write }) => `${stage.name}: ${write}`), tried, missed: results.length - tried };
}

function check(faults: readonly string[], counts: Record<string, number>): void {
  const known = Object.keys(FAULTS);
  if (faults.length === 0 || !faults.every((fault) => known.includes(fault))) {
    throw new Error(`faults: expected some of ${known.join(', ')}, got ${JSON.stringify(faults)}`);
  }
  for (const [name, count] of Object.entries(counts)) {
    if (!(count >= 1)) throw new Error(`${name}: expected at least 1, got ${count}`);
  }
}

function stepsOf({ before, step }: Stage, fault?: Fault): Step[] {
  return [...before, step, ...(fault ? meddling(fault, step) : [])];
}

/** One for each way in which a rerun can go. */
async function runClean(wave: Wave, script: Script, faults: readonly Fault[]): Promise<CleanRuns> {
  const ways = STAGES.flatMap((stage) => [undefined, ...faults].map((fault) => stepsOf(stage, fault)));
  const distinct = [...new Map(ways.map((steps) => [String(steps), steps])).values()];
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
    return new Map(await wave.run(distinct, prepare, record));
  } catch (cause) {
    throw new Error(`a run without any fault went wrong: ${messageOf(cause)}`);
  }
}

/** The worker's death hits every run of its wave, so those that ask for it keep to themselves. */
function* inWaves(reruns: readonly Rerun[], size: number): Generator<Rerun[]> {
  for (const group of Map.groupBy(reruns, ({ fault }) => fault === 'killed').values()) {
    while (group.length > 0) yield group.splice(0, size);
  }
}

interface Result {
  struck: boolean;
  failure?: string;
}

async function rerun(
  trial: Trial,
  { stage, index, fault }: Rerun,
  wave: Wave,
  clean: CleanRuns,
  timeout: number,
): Promise<Result> {
  const taken = Promise.withResolvers<void>();
  let blow: { write: string; over: Promise<void> } | undefined;
  let count = 0;
  trial.onWrite = (write) => {
    if (count++ !== index) return write.pass();
    const scene = { trial, during: stage.step, kill: () => wave.kill() };
    blow = { write: trial.describe(write), over: taken.promise.then(() => strike(fault, write, scene)) };
    return blow.over;
  };

  try {
    await trial.take(stage.step).finally(taken.resolve);
    await until('the write', async () => blow ?? trial.look().then(() => true), { timeout });
    trial.onWrite = undefined;
    await blow?.over;
    const expected = clean.get(String(stepsOf(stage, blow && fault)));
    await trial.confirm(await trial.settle(expected));
    return { struck: blow !== undefined };
  } catch (error) {
    const what = blow ? `(${blow.write}) ${FAULTS[fault]}` : 'never came';
    const failure = `  ${stage.name}, ${trial.name}: write ${index + 1} ${what}\n    ${messageOf(error)}`;
    return { struck: blow !== undefined, failure };
  }
}
