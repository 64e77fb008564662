/**
 * The thread in which workflows run. It hosts the SDK's own sandbox, without three costs: a stack trace for every promise,
 * a call into Node for every global, and a watchdog thread for each of the several calls that make up an activation.
 *
 * Guarantees: an activation that runs for longer than the time limit is ended, and fails only its own workflow task.
 * Assumes: the SDK runs all workflow code before the first `await` of `createWorkflow`, `activate` and `dispose`.
 */
import vm from 'node:vm';
import { parentPort, workerData } from 'node:worker_threads';
import proto from '@temporalio/proto';
import { ReusableVMWorkflowCreator } from '@temporalio/worker/lib/workflow/reusable-vm';
import { globalHandlers, toDeadlockErrorIfVmTimeout } from '@temporalio/worker/lib/workflow/vm-shared';
import { withoutFunctions, type Completion, type Reply, type Request, type ThreadOptions } from './messages.ts';

const { bundle, activityNames, timeLimit } = workerData as ThreadOptions;
const creator = await createSandbox();
const workflows = ReusableVMWorkflowCreator.workflowByRunId;

/** Node can interrupt running code only inside a script. */
const [script, context] = [new vm.Script('action()'), vm.createContext()];

parentPort?.on('message', (request: Request) => void answer(request));
parentPort?.postMessage('ready');

async function createSandbox(): Promise<ReusableVMWorkflowCreator> {
  // The hook serves only the stack trace query, which answers with an empty trace from now on.
  globalHandlers.install();
  globalHandlers['stopPromiseHook']();

  const original = { createContext: vm.createContext, freeze: Object.freeze };
  // In a contextified sandbox, each lookup of a global such as `Object` is a call into Node.
  vm.createContext = (_, options) => original.createContext(vm.constants.DONT_CONTEXTIFY, options);
  // The SDK freezes all that modules export. Some export the global object, which only a contextified sandbox protects.
  Object.freeze = <T>(value: T) => (isGlobalObject(value) ? value : original.freeze(value));
  try {
    const noTimeLimit = undefined as never;
    return await ReusableVMWorkflowCreator.create(bundle, noTimeLimit, activityNames);
  } finally {
    [vm.createContext, Object.freeze] = [original.createContext, original.freeze];
  }
}

function isGlobalObject(value: unknown): boolean {
  return (value as { globalThis?: unknown } | undefined)?.globalThis === value;
}

async function answer(request: Request): Promise<void> {
  const { runId } = request;
  const outcome = await activateInTime(request).then(
    (completion) => ({ completion }),
    (error: unknown) => ({ error: toDeadlockErrorIfVmTimeout(error, timeLimit) }),
  );
  const calls = (await workflows.get(runId)?.getAndResetSinkCalls()) ?? [];
  const sinkCalls = calls.map((call) => ({ ...call, workflowInfo: withoutFunctions(call.workflowInfo) }));
  try {
    parentPort?.postMessage({ runId, sinkCalls, ...outcome } satisfies Reply);
  } catch (error) {
    // A pass may log a value that cannot be sent to another thread.
    parentPort?.postMessage({ runId, sinkCalls: [], error: new Error(String(error)) } satisfies Reply);
  }
}

async function activateInTime(request: Request): Promise<Completion> {
  context.action = () => activate(request);
  return script.runInContext(context, { timeout: timeLimit }) as Promise<Completion>;
}

async function activate({ runId, evicted, create, activation }: Request): Promise<Completion> {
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
  return workflow.activate(proto.coresdk.workflow_activation.WorkflowActivation.fromObject(activation));
}
