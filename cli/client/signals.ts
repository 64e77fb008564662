import { setMaxListeners } from 'node:events';

/** Aborted by any of these. A repeat changes nothing: Ctrl-C arrives once from the terminal and again from npm. */
export function abortedBy(...names: NodeJS.Signals[]): AbortSignal {
  const stop = new AbortController();
  setMaxListeners(0, stop.signal);
  for (const name of names) process.on(name, () => stop.abort());
  return stop.signal;
}
