import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import type { Workspace } from './workspace.ts';

/** Both users have full access. There are two so that the audit log can tell Steward's writes from a person's. */
const USERS = ['admin', 'steward'] as const;

const AUDIT_POLICY = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  omitStages: ['RequestReceived'],
  rules: [{ level: 'Metadata', users: ['steward'], verbs: ['create', 'update', 'patch', 'delete'] }],
};

/** The tokens and the signing key are created only once, so that existing credentials keep working after a restart. */
export function writeCredentials(workspace: Workspace, server: string) {
  mkdirSync(workspace.path('pki'), { recursive: true, mode: 0o700 });
  const write = (file: string, content: string) => (writeFileSync(file, content, { mode: 0o600 }), file);
  const writeOnce = (file: string, make: () => string) => (existsSync(file) ? file : write(file, make()));

  const tokens = writeOnce(workspace.path('pki', 'tokens.csv'), () =>
    USERS.map((user) => `${randomUUID()},${user},${user},system:masters\n`).join(''),
  );
  const signingKey = writeOnce(workspace.path('pki', 'service-accounts.key'), () =>
    generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey.export({ type: 'sec1', format: 'pem' }).toString(),
  );
  const kubeconfigOf = (user: (typeof USERS)[number]) => {
    const token = readFileSync(tokens, 'utf8').split('\n')[USERS.indexOf(user)]?.split(',')[0];
    const config = {
      apiVersion: 'v1',
      kind: 'Config',
      clusters: [
        { name: 'sandbox', cluster: { server, 'certificate-authority': workspace.path('pki', 'apiserver.crt') } },
      ],
      users: [{ name: user, user: { token } }],
      contexts: [{ name: 'sandbox', context: { cluster: 'sandbox', user } }],
      'current-context': 'sandbox',
    };
    return JSON.stringify(config, null, 2);
  };

  return {
    tokens,
    signingKey,
    kubeconfig: write(workspace.path('kubeconfig'), kubeconfigOf('admin')),
    stewardKubeconfig: write(workspace.path('pki', 'steward.kubeconfig'), kubeconfigOf('steward')),
    auditPolicy: write(workspace.path('pki', 'audit-policy.json'), JSON.stringify(AUDIT_POLICY)),
    auditLog: workspace.path('logs', 'audit.log'),
  };
}
