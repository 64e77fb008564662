import { setTimeout as sleep } from 'node:timers/promises';
import { SECOND } from '../../../resources/duration.ts';
import { REQUESTED_AT } from '../../../resources/object.ts';
import type { Write } from '../tap.ts';
import type { Step, Trial } from './trial.ts';

/** The faults that a sweep can inject into a write, each with the text that describes it in a failure report. */
export const FAULTS = {
  failed: 'failed before it took effect',
  unanswered: 'took effect, and its reply was lost',
  killed: 'took effect, and then the worker died',
  changed: 'was held back while the object was changed',
  recreated: 'was held back while the object was deleted and recreated',
} as const;

/** The name of a fault that a sweep can inject. */
export type Fault = keyof typeof FAULTS;

/** Long enough for a deletion to reach a step on another task queue, and much shorter than any step's timeout. */
const HOLD = 3 * SECOND;

/** Returns the steps that the user takes while a write is held back. */
export function stepsDuringHold(fault: Fault, during: Step): Step[] {
  if (fault === 'recreated') return during === 'delete' ? [3] : ['delete', 3];
  return fault === 'changed' && during !== 'delete' ? [3] : [];
}

/** `kill` must resolve once the program has been killed and restarted. */
export async function injectFault(fault: Fault, write: Write, trial: Trial, during: Step, kill: () => Promise<void>) {
  switch (fault) {
    case 'failed':
      return write.refuse();
    case 'unanswered':
      await write.apply();
      return write.drop();
    case 'killed':
      await write.apply();
      await kill();
      // A child process may have outlived the worker.
      return write.drop();
    case 'changed':
    case 'recreated':
      return holdBack(write, stepsDuringHold(fault, during), trial);
  }
}

/** Delivers the write after the hold or, if the program has stopped waiting for it, after the run has settled. */
async function holdBack(write: Write, steps: readonly Step[], trial: Trial): Promise<void> {
  const edited = (async () => {
    // An object that is being deleted cannot take a new spec, so annotate it instead. It may be gone already.
    if (steps.length === 0) await trial.resource.annotate({ [REQUESTED_AT]: 'now' }).catch(() => {});
    for (const step of steps) await trial.take(step);
  })();
  const released = (async () => {
    await sleep(HOLD);
    if (write.abandoned.aborted) await edited.then(() => trial.settle()).catch(() => {});
    await write.pass();
  })();
  await Promise.all([edited, released]);
}
