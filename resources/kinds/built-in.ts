/**
 * Declares a kind that is built into Kubernetes.
 *
 * Guarantees: a read is never malformed, and has no `env` value and no copy of an applied manifest at any depth.
 * Assumes: the API server has validated the object, so it has the types that the kind declares.
 */
import type { z } from 'zod';
import { isRecord } from '../json.ts';
import type { Kind } from '../kind.ts';

/** kubectl, kapp, Rancher and several operators keep a whole manifest in such an annotation, with its `env` values. */
const APPLIED_MANIFEST = /last-applied|^kapp\.k14s\.io\/original$|^objectset\.rio\.cattle\.io\/applied$/;

/** @param fields The top-level fields that a read returns. */
export function builtIn<Body>(
  apiVersion: string,
  kind: string,
  plural: string,
  scope: Kind['scope'],
  fields: readonly NoInfer<keyof Body & string>[],
): Kind<Body> {
  const [version = '', group = ''] = apiVersion.split('/').reverse();
  return {
    group,
    versions: [version],
    kind,
    plural,
    scope,
    schema(z) {
      // The lifecycle asks the schema whether a controller can read these two fields.
      const status = z.looseObject({ conditions: z.unknown().optional(), observedGeneration: z.unknown().optional() });
      const field = (name: string) =>
        (name === 'status' ? status : z.unknown()).transform((value) => redact(value ?? undefined)).optional();
      const body: z.ZodType = z.object(Object.fromEntries(fields.map((name) => [name, field(name)])));
      return body as z.ZodType<Body>;
    },
  };
}

/** Also drops each `null`, which Go writes for an unset time or list, and which the types call an absent field. */
function redact(value: unknown, field?: string): unknown {
  if (Array.isArray(value)) return value.map((item) => redact(item, field === 'env' ? 'env[]' : undefined));
  if (!isRecord(value)) return value;
  const isSecret = (key: string) =>
    (field === 'env[]' && key === 'value') || (field === 'annotations' && APPLIED_MANIFEST.test(key));
  const kept = Object.entries(value).filter(([key, inner]) => inner !== null && !isSecret(key));
  return Object.fromEntries(kept.map(([key, inner]) => [key, redact(inner, key)]));
}
