import { admissibleCrdOf } from '../../activities/crd-admission/admit.ts';
import { dumpForKubernetes } from '../../lib/documents/dump.ts';
import { usesConditions } from '../../resources/health.ts';
import type { Kind } from '../../resources/kind.ts';
import { kindsOf, type Controller } from '../../workflows/api/controller.ts';

/** Returns the kinds that these controllers manage, follow or read, and that a CRD defines. */
export function customKindsOf(controllers: readonly Controller[]): Kind[] {
  return [...new Set(controllers.flatMap(kindsOf))].filter((kind) => kind.crd);
}

/** @param all All of the program's controllers. A CRD must be the same whichever controller it is printed for. */
export function crdsOf(controllers: readonly Controller[], all = controllers) {
  return customKindsOf(controllers).map((kind) =>
    admissibleCrdOf(kind, { conditions: all.some((one) => one.kind === kind && usesConditions(one.conditions)) }),
  );
}

export function crdsAsYaml(controllers: readonly Controller[], all = controllers): string {
  return crdsOf(controllers, all)
    .map((crd) => `---\n${dumpForKubernetes(crd)}`)
    .join('');
}
