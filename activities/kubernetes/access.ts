/** Asks the API server who the caller is, and what a user may do. The API server does not store these reviews. */
import type { Ref } from '../../resources/object.ts';
import { hasStatus } from './api-error.ts';
import type { KubernetesClient } from './client.ts';

export const SERVICE_ACCOUNT = 'system:serviceaccount:';

/** Returns undefined before Kubernetes 1.28. */
export async function whoAmI({ connection }: KubernetesClient, signal: AbortSignal): Promise<string | undefined> {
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

/** Checks the permissions of the ServiceAccount, or those of the caller if `account` is undefined. */
export async function isAllowed(
  api: KubernetesClient,
  account: Ref | undefined,
  attributes: object,
  signal: AbortSignal,
) {
  const subject = account && {
    user: userOf(account),
    groups: ['system:serviceaccounts', `system:serviceaccounts:${account.namespace}`, 'system:authenticated'],
  };
  const { status } = await api.connection.json<{ status: { allowed: boolean } }>({
    method: 'POST',
    path: `/apis/authorization.k8s.io/v1/${account ? '' : 'self'}subjectaccessreviews`,
    body: { spec: { ...subject, ['path' in attributes ? 'nonResourceAttributes' : 'resourceAttributes']: attributes } },
    signal,
  });
  return status.allowed;
}
