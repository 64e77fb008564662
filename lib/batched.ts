import PQueue from 'p-queue';

/** Runs one load at a time. All callers that arrive during a load share the next one, so nobody gets a stale answer. */
export function batched<T>(load: () => Promise<T>): () => Promise<T> {
  const queue = new PQueue({ concurrency: 1 });
  let latest: Promise<T> | undefined;
  return () => (latest && queue.size > 0 ? latest : (latest = queue.add(load)));
}
