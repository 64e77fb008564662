/**
 * Writes a resource's notice, which tells a person what is wrong, since when, and what to do.
 *
 * Guarantees: a resource has a notice exactly while it rests in a phase other than `Converged`.
 * Assumes: a program's command has the same name as its controllers' task queue.
 */
import { POLICY_CONTROLLER } from '../../resources/change-policy/kind.ts';
import { commandLine } from '../../resources/command-line.ts';
import { truncate } from '../../resources/event.ts';
import { keyOf, type Ref } from '../../resources/object.ts';
import type { Controller } from '../api/controller.ts';
import type { Notice, PassSummary, State } from './protocol.ts';

/** With a longer message, the advice below it would not fit on a laptop's screen. */
const MAX_MESSAGE = 300;

/** What to do about the reasons that the lifecycle gives, whichever the controller. */
const ADVICE: Record<string, string> = {
  AwaitingApproval: 'Review the change that the message describes. An approval is void once the spec changes.',
  AwaitingFinalizers: 'Steward has finished. Check the controllers that own the remaining finalizers.',
  AwaitingRollout: 'The change starts when the policy lets it. To see what it waits for, run steward rollout status.',
  AwaitingWaveApproval: 'Review the changes of the wave, and approve them.',
  ChangesPlanned: 'Review the plan. To apply it, restart Steward without --observe-only.',
  CrdOutdated: 'Apply the CRD that this version of the program prints.',
  KindMismatch: "Correct the kind in the controller's code, or install the CRD that it was written for.",
  Malformed: 'Correct the field that the message names, with kubectl edit or where the manifest is kept.',
  NotOwned: 'Use another name, or delete the existing object if nothing needs it.',
  OnceNotDeclared: 'Add crd: { once: true } to the kind, apply its CRD, and deploy the program again.',
  OutcomeUnknown: 'Look in the outside system whether the step took effect, and then say so with --done or --not-done.',
  PassFailed: "Fix the system that the message names, or Steward's access to it. Steward keeps retrying.",
  Rejected: 'Correct the value that the API server rejected. If it is valid, check that the CRD is up to date.',
  SecretMissing: 'Create the Secret with the key that the message names.',
  SettingMissing: "Set the environment variable that the message names on Steward's pods, and restart them.",
  StaleRead: 'Find what keeps editing the object, with kubectl get --show-managed-fields -o yaml.',
  Suspended: 'Steward ignores changes to the object. Resume it once the reason for the suspension has passed.',
  TooLarge: 'Make the object smaller, or have the controller read less in one step.',
  UndeclaredKind: "Add the kind to the controller's kinds, and deploy the program again.",
  WaitTimedOut: 'Look at what the message names in the outside system. Steward goes on once the check passes.',
  WorkflowReplaced: 'This is probably a bug in the controller. Inspect the terminated run, and report what it shows.',
};

const FALLBACK = {
  waiting: 'Steward checks again by itself. If this lasts, look at what the message names.',
  other: 'Fix the problem that the message names. Steward checks again when the object changes.',
};

/** The verb that helps next, where that is not `reconcile`. */
const VERBS: Record<string, string> = {
  AwaitingApproval: 'approve',
  AwaitingFinalizers: 'describe',
  AwaitingRollout: 'plan',
  ChangesPlanned: 'plan',
  OutcomeUnknown: 'resolve',
  Suspended: 'resume',
};

/** The same for a change policy, whose verbs follow `rollout`. The default is `status`. */
const ROLLOUT_VERBS: Record<string, string> = { AwaitingWaveApproval: 'approve', Paused: 'resume' };

const CLEANUP: Partial<Record<PassSummary['outcome'], string>> = {
  blocked: 'Deleting, cleanup is blocked',
  failed: 'Deleting, cleanup is failing',
  waiting: 'Deleting, cleanup is waiting',
};

export interface NoticeSubject {
  program: string;
  controller: Pick<Controller, 'name' | 'advice'>;
  ref: Ref;
}

export function noticeOf({ program, controller, ref }: NoticeSubject, state: State): Notice | undefined {
  const { phase, reason, message, lastPass, idleSince } = state;
  if (!reason || phase === 'Reconciling') return undefined;
  const cleanup = phase === 'Deleting' && reason !== 'AwaitingFinalizers' && lastPass && CLEANUP[lastPass.outcome];
  const since = idleSince ?? state.since;
  return {
    problem: reason === phase ? phase : `${cleanup || phase}: ${reason}`,
    since: since && formatTime(since),
    message: message ? truncate(message.replace(/\s+/g, ' '), MAX_MESSAGE) : undefined,
    whatToDo:
      controller.advice?.[reason] ?? ADVICE[reason] ?? FALLBACK[lastPass?.outcome === 'waiting' ? 'waiting' : 'other'],
    thenRun:
      controller.name === POLICY_CONTROLLER && !VERBS[reason]
        ? commandLine(program, 'rollout', ROLLOUT_VERBS[reason] ?? 'status', ref.name)
        : commandLine(program, VERBS[reason] ?? 'reconcile', `${controller.name}/${keyOf(ref)}`),
  };
}

/** The advice is not compared, so that a build that only rewords it still replays the open runs. */
export function isSameProblem(a: Notice | undefined, b: Notice | undefined): boolean {
  return a?.problem === b?.problem && a?.since === b?.since && a?.message === b?.message;
}

export function formatTime(iso: string): string {
  return `${iso.slice(0, 19).replace('T', ' ')} UTC`;
}
