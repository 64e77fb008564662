/** Returns `first`, doubled for each further failure up to `ceiling`, minus up to 20% of jitter. All in ms. */
export function backoff(failures: number, first: number, ceiling: number): number {
  return Math.round(Math.min(first * 2 ** (failures - 1), ceiling) * (1 - Math.random() / 5));
}
