import type { Call } from '../call.ts';
import { hasStatus } from './api-error.ts';
import type { KubernetesClient } from './client.ts';
import { Namespace } from './kinds.ts';

/** This namespace cannot be deleted, so its UID lasts as long as the cluster, even through a restore of etcd. */
export const IDENTIFYING_NAMESPACE = { name: 'kube-system' };

export async function clusterIdOf(api: KubernetesClient, signal: AbortSignal): Promise<string> {
  const namespace = await api.get(Namespace, IDENTIFYING_NAMESPACE, signal);
  if (!namespace) throw new Error(`the namespace ${IDENTIFYING_NAMESPACE.name} does not exist`);
  return namespace.metadata.uid;
}

/** The namespace gets no owner, because deleting it would delete everything that people have put in it. */
export async function ensureNamespace(api: KubernetesClient, name: string, call: Call): Promise<void> {
  if (await api.get(Namespace, { name }, call.signal)) return;
  call.checkDeadline();
  await api.create(Namespace, { metadata: { name } }, call.writeSignal).catch((error: unknown) => {
    if (!hasStatus(error, 409)) throw error;
  });
}
