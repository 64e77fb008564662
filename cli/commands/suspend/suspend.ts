import PQueue from 'p-queue';
import type { RawObject } from '../../../activities/kubernetes/client.ts';
import { formatDuration } from '../../../resources/duration.ts';
import { messageOf } from '../../../resources/errors.ts';
import { isDeleting, SUSPEND, suspensionOf } from '../../../resources/object.ts';
import { runBatch, type Result } from '../../client/batch.ts';
import { CommandError, EXIT, exitCodeOf, type ExitCode } from '../../client/exit.ts';
import { force } from '../../client/force.ts';
import type { Target } from '../../client/names.ts';
import { pollRun, type Run } from '../../client/runs.ts';
import { chooseTargets, isSelection } from '../../client/selection.ts';
import type { Session } from '../../client/session.ts';
import { getObject, MissingObjectError } from '../../client/targets.ts';
import type { CommonOptions } from '../../client/verb.ts';

type ResumeOptions = CommonOptions & { wait: boolean };
type SuspendOptions = ResumeOptions & { reason: string };

const CONCURRENCY = 20;

export function suspend(session: Session<SuspendOptions>, words: readonly string[]): Promise<ExitCode> {
  const { reason, wait } = session.options;
  if (reason.trim() === '') throw new CommandError(EXIT.usage, '--reason must not be empty');
  if (suspensionOf({ annotations: { [SUSPEND]: reason } }) === undefined) {
    throw new CommandError(
      EXIT.usage,
      `--reason must not be "${reason}", which means that a resource is not suspended`,
    );
  }
  const deadline = Date.now() + session.options.timeout;
  return annotateEach(session, words, reason, async (target, before) => {
    const deleting = isDeleting(before);
    if (wait && !deleting) await awaitSuspended(session, target, deadline);
    if (keepsReason(session, before)) {
      return {
        result: 'unchanged',
        code: EXIT.ok,
        message: `it was already suspended: ${suspensionOf(before.metadata)}`,
      };
    }
    const message = deleting ? 'it is being deleted, so cleanup continues' : reason;
    return { result: 'suspended', code: EXIT.ok, message };
  });
}

export function resume(session: Session<ResumeOptions>, words: readonly string[]): Promise<ExitCode> {
  return annotateEach(session, words, null, async (target, before) => {
    if (!hasAnnotation(session, before)) return { result: 'unchanged', code: EXIT.ok, message: 'it was not suspended' };
    if (!session.options.wait) return { result: 'resumed', code: EXIT.ok };
    // Force the pass: if the workflow never saw the suspension, it sees no change now and would run no pass.
    return force(session, target, `${session.program.name} resume`);
  });
}

/** Writes all the annotations before it waits for any workflow, so that a Temporal outage delays none of them. */
async function annotateEach(
  session: Session,
  words: readonly string[],
  value: string | null,
  confirm: (target: Target, before: RawObject) => Promise<Result>,
): Promise<ExitCode> {
  const queue = new PQueue({ concurrency: CONCURRENCY });
  const targets = (await chooseTargets(session, words, { optional: 'temporal' })).map((target) => ({
    ...target,
    writing: queue.add(() => annotate(session, target, value)),
  }));
  await Promise.allSettled(targets.map(({ writing }) => writing));

  const confirmOne = async (target: (typeof targets)[number]) =>
    confirm(target, await target.writing).catch((error: unknown) => {
      if (error instanceof MissingObjectError) throw error;
      const done = `the annotation is ${value === null ? 'removed' : 'set'}`;
      throw new CommandError(exitCodeOf(error), `${done}, but ${messageOf(error)}`);
    });
  // The batch itself has no limit. It would stop in an outage, and call resources untried whose annotation has changed.
  return runBatch(session, targets, (target) => queue.add(() => confirmOne(target)));
}

/** Suspending a selection must not overwrite the reason that someone gave for one of its resources. */
function keepsReason({ options }: Session, { metadata }: RawObject): boolean {
  return isSelection(options) && suspensionOf(metadata) !== undefined;
}

/** A resource that is named also loses the value `false`, which workers of version 0.1.0 take for a suspension. */
function hasAnnotation({ options }: Session, { metadata }: RawObject): boolean {
  return (isSelection(options) ? suspensionOf(metadata) : metadata.annotations?.[SUSPEND]) !== undefined;
}

/** Returns the object as it was before the write. */
async function annotate(session: Session, target: Target, value: string | null): Promise<RawObject> {
  const object = await getObject(session, target);
  const patch = { metadata: { uid: object.metadata.uid, annotations: { [SUSPEND]: value } } };
  if (value !== null && keepsReason(session, object)) return object;
  if (value === null ? hasAnnotation(session, object) : suspensionOf(object.metadata) !== value) {
    await session.askCluster((api, signal) => api.patch(target.controller.kind, target.ref, patch, { signal }));
  }
  return object;
}

/** A running pass may still finish a write. It is safe to edit what the controller manages only after it ends. */
async function awaitSuspended(session: Session, { workflowId }: Target, deadline: number): Promise<void> {
  const { timeout } = session.options;
  const isStopped = (run?: Run) => run?.status !== 'RUNNING' || run.state.phase === 'Suspended';
  if (isStopped(await pollRun(session, workflowId, deadline, isStopped))) return;
  const why = 'a pass is still running, or Steward is down';
  throw new CommandError(EXIT.timeout, `its workflow did not stop within ${formatDuration(timeout)}: ${why}`);
}
