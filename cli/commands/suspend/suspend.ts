import { setTimeout as sleep } from 'node:timers/promises';
import { formatDuration, SECOND } from '../../../resources/duration.ts';
import { messageOf } from '../../../resources/errors.ts';
import { isDeleting, SUSPEND } from '../../../resources/object.ts';
import { runBatch, type Result } from '../../client/batch.ts';
import { CommandError, EXIT, exitCodeOf, type ExitCode } from '../../client/exit.ts';
import { force } from '../../client/force.ts';
import type { Target } from '../../client/names.ts';
import { findRun } from '../../client/runs.ts';
import type { Session } from '../../client/session.ts';
import { getObject, namedTargets } from '../../client/targets.ts';
import type { SuspensionOptions } from './command.ts';

export function suspend(
  session: Session,
  words: readonly string[],
  { reason, wait }: SuspensionOptions & { reason: string },
): Promise<ExitCode> {
  if (reason.trim() === '') throw new CommandError(EXIT.usage, '--reason must not be empty');
  return annotateEach(session, words, reason, async (target, { deleting }) => {
    if (deleting) return { result: 'suspended', code: EXIT.ok, message: 'it is being deleted, and clean-up goes on' };
    if (wait) await awaitRest(session, target);
    return { result: 'suspended', code: EXIT.ok, message: reason };
  });
}

export function resume(session: Session, words: readonly string[], { wait }: SuspensionOptions): Promise<ExitCode> {
  return annotateEach(session, words, null, async (target, { suspended }) => {
    if (!suspended) return { result: 'unchanged', code: EXIT.ok, message: 'it was not suspended' };
    // Forced, because a suspension that the workflow never saw would leave no change to answer.
    return wait ? force(session, target, `${session.program.name} resume`) : { result: 'resumed', code: EXIT.ok };
  });
}

interface Before {
  suspended: boolean;
  deleting: boolean;
}

/** Every annotation is written before anything waits, so that Temporal's troubles hold up none of them. */
async function annotateEach(
  session: Session,
  words: readonly string[],
  value: string | null,
  confirm: (target: Target, before: Before) => Promise<Result>,
): Promise<ExitCode> {
  const targets = (await namedTargets(session, words)).map((target) => ({
    ...target,
    writing: annotate(session, target, value),
  }));
  await Promise.allSettled(targets.map(({ writing }) => writing));

  return runBatch(session, targets, targets.length, async (target) =>
    confirm(target, await target.writing).catch((error: unknown) => {
      const done = `the annotation is ${value === null ? 'removed' : 'set'}`;
      throw new CommandError(exitCodeOf(error), `${done}, but ${messageOf(error)}`);
    }),
  );
}

async function annotate(session: Session, target: Target, value: string | null): Promise<Before> {
  const object = await getObject(session, target);
  const before = object.metadata.annotations?.[SUSPEND] ?? null;
  const patch = { metadata: { uid: object.metadata.uid, annotations: { [SUSPEND]: value } } };
  if (before !== value) {
    await session.askCluster((api, signal) => api.patch(target.controller.kind, target.ref, patch, { signal }));
  }
  return { suspended: before !== null, deleting: isDeleting(object) };
}

/** A pass in flight runs to its end. Only after that is it safe to touch what the controller manages. */
async function awaitRest(session: Session, { workflowId }: Target): Promise<void> {
  const { timeout } = session.options;
  const deadline = Date.now() + timeout;
  for (;;) {
    const run = await findRun(session, workflowId);
    if (run?.status !== 'RUNNING' || run.state.phase === 'Suspended') return;
    if (Date.now() >= deadline) {
      const why = 'a pass is still in flight, or Steward does not run';
      throw new CommandError(EXIT.timeout, `its workflow did not stop within ${formatDuration(timeout)}: ${why}`);
    }
    await sleep(SECOND / 4);
  }
}
