/**
 * The thread in which workflows run. It hosts the SDK's own sandbox, without two things that cost more than a pass does:
 * a stack trace for every promise, and a watchdog thread for each of the several calls that make up an activation.
 *
 * Guarantees: an activation that runs for longer than the time limit is ended, and fails only its own workflow task.
 * Assumes: the SDK runs all workflow code before the first `await` of `createWorkflow`, `activate` and `dispose`.
 */
import vm from 'node:vm';
import { parentPort, workerData } from 'node:worker_threads';
import proto from '@temporalio/proto';
import { ReusableVMWorkflowCreator } from '@temporalio/worker/lib/workflow/reusable-vm';
import { globalHandlers, toDeadlockErrorIfVmTimeout } from '@temporalio/worker/lib/workflow/vm-shared';
import { withoutFunctions, type Reply, type Request, type Result, type ThreadOptions } from './messages.ts';

const { bundle, activityNames, timeLimit } = workerData as ThreadOptions;

// The hook serves only the stack trace query, which answers with an empty trace from now on.
globalHandlers.install();
globalHandlers['stopPromiseHook']();
// In a contextified sandbox, each lookup of a global such as `Object` is a call into Node.
const { createContext } = vm;
vm.createContext = (_, options) => createContext(vm.constants.DONT_CONTEXTIFY, options);
const NO_TIME_LIMIT = undefined as never;
const creator = await ReusableVMWorkflowCreator.create(bundle, NO_TIME_LIMIT, activityNames);
const workflows = ReusableVMWorkflowCreator.workflowByRunId;

/** Node can interrupt running code only inside a script. */
const [script, context] = [new vm.Script('action()'), vm.createContext()];

parentPort?.on('message', (request: Request) => void answer(request));
parentPort?.postMessage('ready');

async function answer(request: Request): Promise<void> {
  const { runId } = request;
  try {
    context.action = () => activate(request);
    const result = await (script.runInContext(context, { timeout: timeLimit }) as Promise<Result>);
    parentPort?.postMessage({ runId, result } satisfies Reply);
  } catch (error) {
    parentPort?.postMessage({ runId, error: toDeadlockErrorIfVmTimeout(error, timeLimit) } satisfies Reply);
  }
}

async function activate({ runId, evicted, create, activation }: Request): Promise<Result> {
  // A failure to clean up after another run must not fail this one.
  for (const id of evicted)
    workflows
      .get(id)
      ?.dispose()
      .catch(() => {});
  const creation = create && creator.createWorkflow(create);
  const workflow = workflows.get(runId);
  if (!workflow) {
    await creation;
    throw new Error(`the workflow thread has no run ${runId}`);
  }
  const completion = await workflow.activate(
    proto.coresdk.workflow_activation.WorkflowActivation.fromObject(activation),
  );
  const calls = await workflow.getAndResetSinkCalls();
  return {
    completion,
    sinkCalls: calls.map((call) => ({ ...call, workflowInfo: withoutFunctions(call.workflowInfo) })),
  };
}
