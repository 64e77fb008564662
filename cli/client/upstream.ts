import type { ClusterApi } from '../../activities/kubernetes/client.ts';
import type { Resource } from '../../resources/object.ts';
import type { Upstream } from '../../workers/program/module.ts';

export type Deployment = Resource<{
  spec: { replicas: number; template: { spec: { serviceAccountName?: string } } };
  status?: { replicas?: number };
}>;

export async function deploymentsOf(api: ClusterApi, upstream: Upstream, signal: AbortSignal): Promise<Deployment[]> {
  const query = { fieldSelector: `metadata.name=${upstream.deployment}` };
  return (await api.connection.json<{ items: Deployment[] }>({ path: '/apis/apps/v1/deployments', query, signal }))
    .items;
}

export function isStopped({ spec, status }: Deployment): boolean {
  return spec.replicas === 0 && !status?.replicas;
}
