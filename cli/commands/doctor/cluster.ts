import { hasStatus } from '../../../activities/kubernetes/api-error.ts';
import { KubernetesClient } from '../../../activities/kubernetes/client.ts';
import { Connection } from '../../../activities/kubernetes/connection.ts';
import { messageOf } from '../../../resources/errors.ts';
import type { Ref } from '../../../resources/object.ts';
import type { Permission } from '../../../workers/program/rbac.ts';
import type { Endpoints } from '../../client/endpoints.ts';
import type { DoctorContext } from './context.ts';
import { failed, ok, type CheckResult } from './finding.ts';

export interface Cluster {
  api: KubernetesClient;
  /** Unknown before Kubernetes 1.28. */
  user: string | undefined;
}

export const SERVICE_ACCOUNT = 'system:serviceaccount:';

export async function connectToCluster(
  context: DoctorContext,
  loadConfig: Endpoints['loadConfig'],
): Promise<{ cluster?: Cluster; verdict: CheckResult }> {
  let connection: Connection;
  try {
    connection = new Connection(loadConfig);
  } catch (error) {
    return { verdict: failed('kubeconfig', messageOf(error), 'Name the cluster with --kubeconfig and --context.') };
  }

  try {
    return await context.inTime(async (signal) => {
      // Anybody may read `/version`, so it says nothing of the credentials.
      await connection.json({ path: '/api', signal });
      const { gitVersion } = await connection.json<{ gitVersion: string }>({ path: '/version', signal });
      const user = await whoAmI(connection, signal);
      const verdict = ok(connection.server, `Kubernetes ${gitVersion}${user ? `, as ${user}` : ''}`);
      return { cluster: { api: new KubernetesClient(connection), user }, verdict };
    });
  } catch (error) {
    await connection.close();
    const remedy = [401, 403].some((status) => hasStatus(error, status))
      ? "Renew the credentials of the kubeconfig's user."
      : 'Check that the API server runs, that this machine can reach it, and that the context is the right one.';
    return { verdict: failed(connection.route, messageOf(error), remedy) };
  }
}

async function whoAmI(connection: Connection, signal: AbortSignal): Promise<string | undefined> {
  type Review = { status: { userInfo: { username: string } } };
  try {
    const path = '/apis/authentication.k8s.io/v1/selfsubjectreviews';
    return (await connection.json<Review>({ method: 'POST', path, body: {}, signal })).status.userInfo.username;
  } catch (error) {
    if (hasStatus(error, 404) || hasStatus(error, 403)) return undefined;
    throw error;
  }
}

export function userOf({ namespace, name }: Ref): string {
  return `${SERVICE_ACCOUNT}${namespace}:${name}`;
}

/** Asks about a ServiceAccount, or else about the caller. The API server stores no review. */
export async function isAllowed({ api }: Cluster, account: Ref | undefined, right: Permission, signal: AbortSignal) {
  const subject = account && {
    user: userOf(account),
    groups: ['system:serviceaccounts', `system:serviceaccounts:${account.namespace}`, 'system:authenticated'],
  };
  const { status } = await api.connection.json<{ status: { allowed: boolean } }>({
    method: 'POST',
    path: `/apis/authorization.k8s.io/v1/${account ? '' : 'self'}subjectaccessreviews`,
    body: { spec: { ...subject, resourceAttributes: right } },
    signal,
  });
  return status.allowed;
}
