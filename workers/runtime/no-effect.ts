import { isFailedSecretRead } from '../../activities/kubernetes/secrets.ts';
import type { Step } from '../../workflows/api/service.ts';

/** Whether a write that throws this error before its first `checkDeadline` has surely had no effect. */
export function failsWithoutEffect(step: Pick<Step, 'interruptible'>, error: unknown): error is Error {
  return error instanceof Error && (step.interruptible === true || isFailedSecretRead(error));
}
