import { setTimeout } from 'node:timers/promises';

/** Sleeps, but returns early and without an error once the signal is aborted. */
export async function pause(milliseconds: number, signal: AbortSignal): Promise<void> {
  await setTimeout(milliseconds, undefined, { signal }).catch(() => {});
}

export function aborted(signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => (signal.aborted ? resolve() : signal.addEventListener('abort', () => resolve())));
}

/** Waits for the work for at most this long. Returns whether it finished in time. */
export async function within(milliseconds: number, work: Promise<unknown>): Promise<boolean> {
  const timer = new AbortController();
  try {
    return await Promise.race([work.then(() => true), pause(milliseconds, timer.signal).then(() => false)]);
  } finally {
    timer.abort();
  }
}

/** Stops waiting for `work` when the signal is aborted. The work itself continues, and its failure is ignored. */
export function abortable<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort);
    work.finally(() => signal.removeEventListener('abort', abort)).then(resolve, reject);
  });
}

/**
 * Runs the action with a signal that is aborted after the timeout, or with `parent`. `AbortSignal.timeout` and `any` do
 * the same, but what they create outlives the action, and keeps the garbage collector busy on a frequent path.
 */
export async function withTimeout<T>(
  milliseconds: number,
  parent: AbortSignal | undefined,
  action: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const controller = new AbortController();
  const timeOut = () => controller.abort(new DOMException('The operation was aborted due to timeout', 'TimeoutError'));
  const timer = globalThis.setTimeout(timeOut, milliseconds).unref();
  const forward = () => controller.abort(parent?.reason);
  if (parent?.aborted) forward();
  parent?.addEventListener('abort', forward);
  try {
    return await action(controller.signal);
  } finally {
    clearTimeout(timer);
    parent?.removeEventListener('abort', forward);
  }
}
