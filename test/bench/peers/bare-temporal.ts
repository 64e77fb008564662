/**
 * Puts Temporal between the informer's queue and its passes, and nothing else of Steward's: no memo, search attribute,
 * watchdog, metric or payload. Two steps are empty, and the third makes all the calls.
 */
import { Client, Connection } from '@temporalio/client';
import { DefaultLogger, NativeConnection, Runtime } from '@temporalio/worker';
import { LeanWorker } from '../../../workers/workflow-thread/worker.ts';

/** Returns a function that has a key's workflow do the work, and resolves when that is done. */
export async function throughTemporal(work) {
  const { TEMPORAL_ADDRESS: address } = process.env;
  const taskQueue = 'bare';
  const done = new Map();

  Runtime.install({ logger: new DefaultLogger('ERROR') });
  const worker = await LeanWorker.create({
    connection: await NativeConnection.connect({ address }),
    taskQueue,
    workflowsPath: `${import.meta.dirname}/bare-workflow.ts`,
    activities: { step: async (key) => key && done.get(key).resolve(await work(key)) },
    maxCachedWorkflows: 250,
    nonStickyToStickyPollRatio: 0.5,
  });
  void worker.run();

  const { workflow } = new Client({ connection: await Connection.connect({ address }) });
  return async (key) => {
    const { promise } = done.set(key, Promise.withResolvers()).get(key);
    await workflow.signalWithStart('bare', { workflowId: key, taskQueue, args: [key], signal: 'changed' });
    await promise;
  };
}
