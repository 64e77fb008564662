/**
 * Finds what the API server would refuse in a generated CRD, without asking one.
 *
 * Guarantees: a CRD that Kubernetes 1.34 accepts is never refused.
 * Assumes: the API server has the last word on the functions that a CEL rule calls, and on its exact cost.
 */
import { z } from 'zod';
import { crdOf, type GeneratedCrd } from '../../resources/crd.ts';
import { refusalOf, type Problem } from '../../resources/crd/schema.ts';
import type { Kind } from '../../resources/kind.ts';
import { compilesInGo } from './go-pattern.ts';
import { nameProblems } from './names.ts';
import { schemaProblems } from './schema.ts';

/** Returns the kind's CRD, or throws an error that names the kind, the field and the fix. */
export function admissibleCrdOf(kind: Kind, { conditions = false } = {}): GeneratedCrd {
  const crd = crdOf(kind, z, { conditions, compiles: compilesInGo });
  for (const problem of problemsOf(kind, crd)) throw refusalOf(kind.kind, problem);
  return crd;
}

function* problemsOf(kind: Kind, { spec }: GeneratedCrd): Generator<Problem> {
  yield* nameProblems(kind);
  if (spec.versions[0]) yield* schemaProblems(spec.versions[0].schema.openAPIV3Schema);
}
