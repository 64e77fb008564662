import { once } from 'node:events';
import { constants } from 'node:os';
import { FatalError } from './failure.js';

const STOP_SIGNALS = /** @type {const} */ (['SIGTERM', 'SIGINT', 'SIGHUP']);

/** @typedef {{ code: number | null, signal: NodeJS.Signals | null, received?: NodeJS.Signals }} Ending */

/**
 * Starts a child and waits for it, passing it each stop signal that this process receives meanwhile.
 *
 * @param {() => import('node:child_process').ChildProcess} start
 * @returns {Promise<Ending>}
 */
export async function supervise(start) {
  /** @type {import('node:child_process').ChildProcess} */
  let child;
  /** @type {NodeJS.Signals | undefined} */
  let received;
  /** @param {NodeJS.Signals} signal */
  const forward = (signal) => {
    received = signal;
    child.kill(signal);
  };
  // Listening comes first, or a signal could end this process just after the child has started.
  for (const signal of STOP_SIGNALS) process.on(signal, forward);
  try {
    child = start();
    const [code, signal] = await once(child, 'close');
    return { code, signal, received };
  } finally {
    for (const signal of STOP_SIGNALS) process.off(signal, forward);
  }
}

/**
 * Like `supervise`, for a step of the set-up: a stop signal ends this process too, unless the program handles it.
 *
 * @param {() => import('node:child_process').ChildProcess} start
 * @returns {Promise<boolean>} Whether the step succeeded.
 */
export async function runStep(start) {
  const { code, received } = await supervise(start);
  if (received === undefined) return code === 0;
  if (process.listenerCount(received) === 0) dieBy(received);
  throw new FatalError(`The installation was interrupted by ${received}`);
}

/**
 * @param {NodeJS.Signals} signal
 * @returns {never}
 */
export function dieBy(signal) {
  process.kill(process.pid, signal);
  // Node ignores SIGPIPE, and process 1 ignores every signal that it does not handle.
  process.exit(128 + constants.signals[signal]);
}
