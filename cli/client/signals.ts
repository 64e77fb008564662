import { setMaxListeners } from 'node:events';

/** Aborts on any of these signals. Repeats are ignored, because Ctrl-C arrives from both the terminal and npm. */
export function abortedBy(...names: NodeJS.Signals[]): AbortSignal {
  const stop = new AbortController();
  setMaxListeners(0, stop.signal);
  for (const name of names) process.on(name, () => stop.abort());
  return stop.signal;
}
