import type { KubernetesClient } from '../../activities/kubernetes/client.ts';
import type { Resource } from '../../resources/object.ts';
import type { ReplacedController } from '../../workers/program/module.ts';

export type Deployment = Resource<{
  spec: { replicas: number; template: { spec: { serviceAccountName?: string } } };
  status?: { replicas?: number };
}>;

export async function deploymentsOf(
  api: KubernetesClient,
  upstream: ReplacedController,
  signal: AbortSignal,
): Promise<Deployment[]> {
  const query = { fieldSelector: `metadata.name=${upstream.deployment}` };
  return (await api.connection.json<{ items: Deployment[] }>({ path: '/apis/apps/v1/deployments', query, signal }))
    .items;
}

export function isStopped({ spec, status }: Deployment): boolean {
  return spec.replicas === 0 && !status?.replicas;
}
