import { hasStatus, isNotFound } from '../../../../activities/kubernetes/api-error.ts';
import { classifyError } from '../../../../activities/kubernetes/classify-error.ts';
import { ensureNamespace } from '../../../../activities/kubernetes/namespaces.ts';
import { controllerOf, deepEqual, displayName, RetryLaterError } from '../../../../index.ts';
import type { Call, KubernetesClient, RawObject } from '../../../../index.ts';
import { BUNDLE_LABEL, ConfigMap } from '../../kinds.ts';
import type { Destination, MapDraft } from './config-maps.ts';

/** Makes the Bundle's ConfigMaps match the drafts. They are immutable, so one that differs is replaced. */
export async function storeMaps(
  api: KubernetesClient,
  drafts: MapDraft[],
  { namespace, owner }: Destination,
  call: Call,
) {
  const { signal, writeSignal } = call;
  const selection = { namespace, labelSelector: `${BUNDLE_LABEL}=${owner.name}` };
  const found = await api.list(ConfigMap, selection, signal).catch(failedTo('list ConfigMaps'));
  const existing = new Map(found.map((map) => [map.metadata.name, map]));
  if (found.length === 0) await ensureNamespace(api, namespace, call).catch(failedTo(`create Namespace ${namespace}`));

  const remove = async ({ metadata }: RawObject) => {
    call.checkDeadline();
    const options = { preconditions: { uid: metadata.uid } };
    await api.delete(ConfigMap, metadata, options, writeSignal).catch((error: unknown) => {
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
      if (hasStatus(error, 409)) throw new RetryLaterError(`${title} already exists and is not this Bundle's`);
      throw classifyError(`create ${title}`, error);
    });
  }
  for (const surplus of existing.values()) await remove(surplus);
}

function failedTo(action: string) {
  return (error: unknown) => Promise.reject(classifyError(action, error));
}
