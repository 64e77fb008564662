import { HelmError } from '../../../../activities/helm/helm.ts';
import { redact } from '../../../../activities/helm/redact.ts';
import { lastGood } from '../../../../activities/helm/revisions.ts';
import { hasStatus, mentionsAdmission } from '../../../../activities/kubernetes/api-error.ts';
import { messageOf, truncate } from '../../../../index.ts';
import type { FailureReason, Problem } from '../../problem.ts';
import type { ReleaseState } from './state.ts';

/** Helm gives only text. A missing right or a full quota may pass, and is none of these. */
const REJECTION = /\bis invalid\b|cannot be handled as|error validating|cannot unmarshal/;

/** What may be said about a failed write, outside the activity. */
export function problemOf(error: unknown, reason: FailureReason, { work, history }: ReleaseState): Problem {
  const released = [history.at(-1), lastGood(history)].flatMap((revision) => revision?.objects ?? []);
  const message = truncate(redact(messageOf(error), [...(work?.target.objects ?? []), ...released]));
  // A denial may be lifted while the content stays the same, and its message may read like that of a validation.
  const rejected =
    (error instanceof HelmError && REJECTION.test(error.message) && !mentionsAdmission(error.message)) ||
    [400, 413, 422].some((status) => hasStatus(error, status));
  if (!rejected || reason === 'ReconcileFailed') return { reason, message, remedy: 'retry' };
  return { reason, message, remedy: 'person', rejected: work?.target.digest };
}
