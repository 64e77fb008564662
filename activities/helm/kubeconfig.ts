import type { KubeConfig } from '@kubernetes/client-node';
import { resolveCredentials } from '../kubernetes/credentials.ts';
import { impersonationOf } from '../kubernetes/impersonation.ts';

/**
 * Returns a kubeconfig with the server and the credentials that this process is using now. Helm must not find its own,
 * because the user's file may have been switched to another cluster since the process started.
 */
export async function kubeconfigFor(config: KubeConfig): Promise<string> {
  const resolved = await resolveCredentials(config);
  const headers = (resolved.headers ?? {}) as Record<string, string | undefined>;
  const base64 = (pem: unknown) => (pem ? Buffer.from(pem as string | Buffer).toString('base64') : undefined);
  const { server, skipTLSVerify, tlsServerName, proxyUrl } = config.getCurrentCluster() ?? {};
  const { username, password } = config.getCurrentUser() ?? {};

  const cluster = {
    server,
    'certificate-authority-data': skipTLSVerify ? undefined : base64(resolved.ca),
    'insecure-skip-tls-verify': skipTLSVerify,
    'tls-server-name': tlsServerName,
    'proxy-url': proxyUrl,
  };
  const user = {
    token: headers.Authorization?.replace(/^Bearer /, '').trim(),
    'client-certificate-data': base64(resolved.cert),
    'client-key-data': base64(resolved.key),
    ...impersonationOf(config),
    username,
    password,
  };
  return JSON.stringify({
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: 'steward', cluster }],
    users: [{ name: 'steward', user }],
    contexts: [{ name: 'steward', context: { cluster: 'steward', user: 'steward' } }],
    'current-context': 'steward',
  });
}
