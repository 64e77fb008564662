import { defineScalarTag, dump, DUMP_SCHEMA, NOT_RESOLVED } from 'js-yaml';
import { KUBERNETES_SCHEMA } from './yaml-schema.ts';

/** js-yaml quotes a string that its schema reads as another type. Kubernetes reads more as numbers, such as `2024_08`. */
const schema = DUMP_SCHEMA.withTags(
  defineScalarTag('!number', {
    implicit: true,
    resolve: (text) => (typeof KUBERNETES_SCHEMA.resolveImplicitScalarTag(text).value === 'number' ? 0 : NOT_RESOLVED),
    identify: () => false,
  }),
);

/** Returns YAML that Kubernetes reads back as the same value. It leaves out the fields that are undefined. */
export function dumpForKubernetes(value: unknown): string {
  return dump(value, { schema, lineWidth: -1, noRefs: true, skipInvalid: true });
}
