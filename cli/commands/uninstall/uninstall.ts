/** Removes what a stopped program leaves behind. A failure of one server or one object does not stop the rest. */
import { setTimeout as sleep } from 'node:timers/promises';
import pMap from 'p-map';
import { SECOND } from '../../../resources/duration.ts';
import { messageOf } from '../../../resources/errors.ts';
import { STATUS } from '../../../resources/health.ts';
import { chooseControllers } from '../../../workers/program/program.ts';
import { deploymentWorkflowId } from '../../../workers/temporal/deployment.ts';
import type { Controller } from '../../../workflows/api/controller.ts';
import { combineExitCodes, CommandError, EXIT, exitCodeOf, type ExitCode } from '../../client/exit.ts';
import { listWorkflows } from '../../client/listing.ts';
import { identityOf, type Target } from '../../client/names.ts';
import { note, print, printJson } from '../../client/output.ts';
import type { Session } from '../../client/session.ts';
import type { CommonOptions } from '../../client/verb.ts';
import { findFinalizers, removeFinalizer, type FinalizerTarget } from './finalizers.ts';
import { findMarked, removeMarks, type MarkedTarget } from './health.ts';
import { findNoted, removeNotes, type NotedTarget } from './policy-notes.ts';
import { requireSameCluster, runningUpstream } from './safety-checks.ts';
import { firstRunning, hasWorker, terminate } from './workflows.ts';

interface UninstallOptions extends CommonOptions {
  controllers?: string[];
  dryRun?: boolean;
}

const CONCURRENCY = 10;
/** Long enough for a Steward that is still running to react. */
const VERIFY_AFTER = 2 * SECOND;

interface Context {
  session: Session;
  controllers: readonly Controller[];
  dryRun: boolean;
  problems: { code: ExitCode; message: string }[];
}

export async function uninstall(session: Session<UninstallOptions>): Promise<ExitCode> {
  const { dryRun = false } = session.options;
  const controllers = await controllersToUninstall(session);
  const context: Context = { session, controllers, dryRun, problems: [] };
  await requireSameCluster(session);
  const listed = await attempt(context, 'the workflows are left', () => listWorkflows(session, { controllers }));
  if (listed) await requireStopped(context, listed);

  // End the workflows first. A dispatcher that is still running then reveals itself, by starting a new workflow when
  // an object loses its finalizer.
  const ended = await removeAll(context, listed ?? [], terminate, describeTermination);
  const marked = await findAll(context, 'the health marks', findMarked);
  const cleared = await removeAll(context, marked, removeMarks, describeClearing);
  const noted = await findAll(context, "the change policies' annotations", findNoted);
  const members = await removeAll(context, noted, removeNotes, describeNotes);
  const released = await removeAll(context, await removableFinalizers(context), removeFinalizer, describeRemoval);
  if (!dryRun && released.length + ended.length > 0) {
    await attempt(context, 'the uninstall may be incomplete', () => verify(context, released, ended));
  }
  // Only the record would tell the next attempt about a controller that was opted into.
  const needsRecord = context.problems.length > 0 && controllers.some(({ optIn }) => optIn);
  if (listed && !dryRun && !session.options.controllers && !needsRecord) {
    const record = { workflowId: deploymentWorkflowId(session.program.name) };
    await attempt(context, 'the deployment record is left', () => terminate(session, record));
  }

  const finalizers = released.flatMap((one) =>
    one.finalizers.map((finalizer) => ({ ...identityOf(one), finalizer, deleting: one.deleting })),
  );
  if (session.options.output === 'json') {
    printJson({
      dryRun,
      finalizers,
      workflows: ended.map(identityOf),
      health: cleared.map(identityOf),
      members: members.length > 0 ? members.map(identityOf) : undefined,
      problems: context.problems,
    });
  }
  const [removed, finished] = dryRun ? ['to remove', 'to end'] : ['removed', 'ended'];
  note(`Finalizers ${removed}: ${finalizers.length}. Workflows ${finished}: ${ended.length}.`);
  return combineExitCodes(context.problems.map(({ code }) => code));
}

/** A controller that nobody has opted into has added no finalizer, so any of that name is its upstream's. */
async function controllersToUninstall(session: Session<UninstallOptions>): Promise<Controller[]> {
  const { program, options } = session;
  const chosen = chooseControllers(program, options.controllers);
  if (options.controllers || chosen.length === program.controllers.length) return chosen;
  // If Temporal fails, listing the workflows reports that.
  const deployment = await session.deployment().catch(() => undefined);
  return deployment?.concerned(program.controllers) ?? chosen;
}

async function findAll<T>(
  context: Context,
  what: string,
  find: (session: Session, controller: Controller) => Promise<T[]>,
): Promise<T[]> {
  const findOf = (controller: Controller) =>
    attempt(context, `${what} of ${controller.name} are left`, () => find(context.session, controller));
  return (await Promise.all(context.controllers.map(findOf))).flatMap((found) => found ?? []);
}

async function removableFinalizers(context: Context): Promise<FinalizerTarget[]> {
  const { session, controllers } = context;
  const find = async (controller: Controller) => {
    const left = `the finalizers of ${controller.name} are left`;
    const found = (await attempt(context, left, () => findFinalizers(session, controller))) ?? [];
    const upstream = found.length > 0 && (await runningUpstream(session, controller));
    if (upstream) note(`${session.program.name}: ${left} to ${upstream}, which is running in this cluster`);
    return upstream ? [] : found;
  };
  return (await Promise.all(controllers.map(find))).flat();
}

async function requireStopped(context: Context, workflows: readonly Target[]): Promise<void> {
  const { session, dryRun } = context;
  const running = await attempt(context, 'Steward may still be running', () => firstRunning(session, workflows));
  if (!running || !(await hasWorker(session, running))) return;
  const advice = `${running.controller.name} is still running and would undo the uninstall; stop all its roles first`;
  if (!dryRun) throw new CommandError(EXIT.failed, advice);
  note(`${session.program.name}: ${advice}`);
}

/** Returns the targets that were removed or, in a dry run, would be. */
async function removeAll<T extends Target>(
  context: Context,
  targets: readonly T[],
  remove: (session: Session, target: T) => Promise<boolean>,
  describe: (dryRun: boolean, target: T) => string,
): Promise<T[]> {
  const { session, dryRun, problems } = context;
  const earlier = problems.length;
  const removeOne = async (target: T) => {
    // Once the server is down, every remaining target would fail in the same way.
    if (problems.slice(earlier).some(({ code }) => code !== EXIT.failed)) return [];
    if (!dryRun && !(await attempt(context, target.workflowId, () => remove(session, target)))) return [];
    if (session.options.output !== 'json') print(`${target.workflowId} ${describe(dryRun, target)}`);
    return [target];
  };
  return (await pMap(targets, removeOne, { concurrency: CONCURRENCY })).flat();
}

/** Detects what a query cannot: a lone dispatcher, workers on another Temporal, or another owner of the finalizer. */
async function verify({ session, controllers }: Context, released: Target[], ended: Target[]): Promise<void> {
  await sleep(VERIFY_AFTER);
  const advice = 'Stop whatever still runs that controller, and uninstall again';
  const ids = new Set(released.map(({ workflowId }) => workflowId));
  for (const controller of new Set(released.map((target) => target.controller))) {
    const back = (await findFinalizers(session, controller)).find(({ workflowId }) => ids.has(workflowId));
    if (back) throw new Error(`${back.workflowId} has its finalizer back. ${advice}`);
  }
  if (ended.length === 0) return;
  const running = await firstRunning(session, await listWorkflows(session, { controllers }));
  if (running) throw new Error(`${running.workflowId} has a running workflow. ${advice}`);
}

/** If the action fails, this records and prints the problem, and returns undefined. */
function attempt<T>({ session, problems }: Context, subject: string, action: () => Promise<T>): Promise<T | undefined> {
  return action().catch((error: unknown) => {
    const message = `${subject}: ${messageOf(error)}`;
    problems.push({ code: exitCodeOf(error), message });
    note(`${session.program.name}: ${message}`);
    return undefined;
  });
}

function describeRemoval(dryRun: boolean, { finalizers, deleting }: FinalizerTarget): string {
  const consequence = deleting ? '; it is being deleted, and its cleanup will not run' : '';
  return `${dryRun ? 'would lose' : 'lost'} ${finalizers.map((name) => `the finalizer ${name}`).join(' and ')}${consequence}`;
}

function describeClearing(dryRun: boolean, { report }: MarkedTarget): string {
  const marks = report.style === 'annotation' ? `the annotation ${STATUS}` : "Steward's conditions";
  return `${dryRun ? 'would lose' : 'lost'} ${marks}`;
}

function describeNotes(dryRun: boolean, { annotations }: NotedTarget): string {
  return `${dryRun ? 'would lose' : 'lost'} ${annotations.map((name) => `the annotation ${name}`).join(' and ')}`;
}

function describeTermination(dryRun: boolean): string {
  return dryRun ? 'would have its workflow ended' : 'had its workflow ended';
}
