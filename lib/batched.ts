import PQueue from 'p-queue';

/** Runs one load at a time. Callers that arrive during a load share the next one, so none gets a stale result. */
export function batched<T>(load: () => Promise<T>): () => Promise<T> {
  const queue = new PQueue({ concurrency: 1 });
  let latest: Promise<T> | undefined;
  return () => (latest && queue.size > 0 ? latest : (latest = queue.add(load)));
}
