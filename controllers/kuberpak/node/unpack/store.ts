import { hasStatus, isNotFound } from '../../../../activities/kubernetes/api-error.ts';
import { classifyError } from '../../../../activities/kubernetes/classify-error.ts';
import { ensureNamespace } from '../../../../activities/kubernetes/namespaces.ts';
import { controllerOf, deepEqual, displayName, RetryLaterError } from '../../../../index.ts';
import type { Call, KubernetesClient, RawObject } from '../../../../index.ts';
import { BUNDLE_LABEL, ConfigMap } from '../../kinds.ts';
import type { Destination, MapDraft } from './config-maps.ts';

/** Makes the ConfigMaps with the Bundle's label exactly these. They are immutable, so one that differs is replaced. */
export async function storeMaps(
  api: KubernetesClient,
  drafts: MapDraft[],
  { namespace, owner }: Destination,
  call: Call,
) {
  const { signal, writeSignal } = call;
  const selection = { namespace, labelSelector: `${BUNDLE_LABEL}=${owner.name}` };
  const found = await attempt('list ConfigMaps', () => api.list(ConfigMap, selection, signal));
  const existing = new Map(found.map((map) => [map.metadata.name, map]));
  if (found.length === 0) await attempt(`create Namespace ${namespace}`, () => ensureNamespace(api, namespace, call));

  const remove = async ({ metadata }: RawObject) => {
    call.checkDeadline();
    await api
      .delete(ConfigMap, metadata, { preconditions: { uid: metadata.uid } }, writeSignal)
      .catch((error: unknown) => {
        if (!isNotFound(error, metadata.name)) throw classifyError(`delete ${displayName(ConfigMap, metadata)}`, error);
      });
  };

  for (const draft of drafts) {
    const old = existing.get(draft.metadata.name);
    existing.delete(draft.metadata.name);
    if (old && controllerOf(old)?.uid === owner.uid && deepEqual(old.data, draft.data)) continue;
    if (old) await remove(old);
    call.checkDeadline();
    await api.create(ConfigMap, draft, writeSignal).catch((error: unknown) => {
      const title = displayName(ConfigMap, draft.metadata);
      if (hasStatus(error, 409)) throw new RetryLaterError(`${title} is in the way: it is not this Bundle's`);
      throw classifyError(`create ${title}`, error);
    });
  }
  for (const surplus of existing.values()) await remove(surplus);
}

function attempt<T>(action: string, send: () => Promise<T>): Promise<T> {
  return send().catch((error: unknown) => {
    throw classifyError(action, error);
  });
}
