import { messageOf } from '../../resources/errors.ts';
import { truncate } from '../../resources/event.ts';
import type { FailureReason, Problem } from '../../resources/release/problem.ts';
import { HelmError } from '../helm/helm.ts';
import { redact } from '../helm/redact.ts';
import { lastGood } from '../helm/revisions.ts';
import { hasStatus, mentionsAdmission } from '../kubernetes/api-error.ts';
import type { ReleaseState } from './state.ts';

/** Helm reports errors only as text. A missing permission or a full quota is transient, and must not match this. */
const REJECTION = /\bis invalid\b|cannot be handled as|error validating|cannot unmarshal/;

/** A problem that was found before any write. It becomes the inspection's `Problem`. */
export class PreconditionError extends Error {
  override readonly name = 'PreconditionError';
  readonly remedy: Problem['remedy'];
  /** Default: the reason of the install, upgrade or repair that this error prevents. */
  readonly reason: Problem['reason'] | undefined;

  constructor(message: string, remedy: Problem['remedy'], reason?: Problem['reason']) {
    super(message);
    this.remedy = remedy;
    this.reason = reason;
  }
}

/** The API server cannot decode a manifest, so there is no point in trying the same content again. */
export class UndecodableError extends Error {
  override readonly name = 'UndecodableError';
}

/** Describes a failed write. The message leaves the activity, so values from the manifests are redacted. */
export function problemOf(
  error: unknown,
  reason: FailureReason,
  { prepared, history, inherited }: ReleaseState,
): Problem {
  const released = [history.at(-1), lastGood(history)].flatMap((revision) => revision?.objects ?? []);
  const message = truncate(
    redact(messageOf(error), [
      ...(prepared?.target.objects ?? []),
      ...released,
      ...Object.values(inherited ?? {}).flat(),
    ]),
  );
  // An admission denial can be lifted while the content stays the same, even if it reads like a validation error.
  const rejected =
    error instanceof UndecodableError ||
    (error instanceof HelmError && REJECTION.test(error.message) && !mentionsAdmission(error.message)) ||
    [400, 413, 422].some((status) => hasStatus(error, status));
  if (!rejected || reason === 'ReconcileFailed') return { reason, message, remedy: 'retry' };
  return { reason, message, remedy: 'person', rejected: prepared?.target.digest };
}
