import { kindKey, type Kind } from '../../resources/kind.ts';
import { inScope, type Scope } from '../../resources/scope.ts';
import { selectorFor } from '../../resources/selector.ts';
import type { ClusterActivities, OfKind } from './activities.ts';

/** Makes a pass's reads return the objects of `plan -f` in place of the live ones. Other passes are not affected. */
export function withManifests(live: ClusterActivities, kinds: readonly Kind[], scope: Scope): ClusterActivities {
  const kindOf = (input: OfKind) => kinds.find((kind) => kindKey(kind) === input.kind);

  return {
    ...live,

    async open(input, call) {
      const [initial, kind, { manifests }] = [await live.open(input, call), kindOf(input), call];
      const reading = kind && manifests?.get(kind, input.ref);
      if (!reading) return initial;
      const { labelSelector } = scope;
      const selector = () => !labelSelector || manifests?.matches(kind, input.ref, labelSelector) === true;
      return { ...initial, reading: inScope({ ...scope, selector }, reading.object) ? reading : undefined };
    },

    async get(input, call) {
      const [found, kind] = [await live.get(input, call), kindOf(input)];
      const reading = kind && call.manifests?.get(kind, input.ref);
      return reading ? { ...found, reading } : found;
    },

    async list(input, call) {
      const [part, kind] = [await live.list(input, call), kindOf(input)];
      const labelSelector = selectorFor(input.labels);
      if (!kind || !call.manifests || labelSelector === undefined) return part;
      const selection = { namespace: input.namespace, labelSelector };
      if (Array.isArray(part)) return call.manifests.overlay(kind, selection, part);
      return { ...part, items: call.manifests.overlay(kind, selection, part.items) };
    },
  };
}
