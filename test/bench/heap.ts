/** The live heap of a process. Its resident memory says little about a leak, because much of it is garbage. */
import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../../infra/sandbox/until.ts';

/** The variables that `liveHeapMiB` needs the process to have been started with. */
export const WEIGHABLE = { NODE_OPTIONS: `--expose-gc --import=${import.meta.resolve('./peers/weigh.js')}` };

/** Other threads report at about the same time as the main one. */
const THREAD_LAG = 1000;

/** The sum over all of the process's threads. */
export async function liveHeapMiB(replica) {
  const reports = () => replica.logs().filter((line) => 'liveHeap' in line);
  const earlier = reports().length;
  process.kill(replica.daemon.pid, 'SIGUSR2');
  await until('the size of the heap', () =>
    reports()
      .slice(earlier)
      .some(({ threadId }) => threadId === 0),
  );
  await sleep(THREAD_LAG);
  return reports()
    .slice(earlier)
    .reduce((sum, { liveHeap }) => sum + liveHeap / 2 ** 20, 0);
}
