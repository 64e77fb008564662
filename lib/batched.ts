/** Runs one load at a time. All who ask during one share the next, so that no answer is older than its question. */
export function batched<T>(load: () => Promise<T>): () => Promise<T> {
  let idle: Promise<unknown> = Promise.resolve();
  let next: Promise<T> | undefined;
  return () => {
    if (next) return next;
    next = idle.then(() => {
      next = undefined;
      return load();
    });
    idle = next.catch(() => {});
    return next;
  };
}
