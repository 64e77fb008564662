import { execFile } from 'node:child_process';
import { KubernetesClient } from '../../../activities/kubernetes/client.ts';
import { Connection } from '../../../activities/kubernetes/connection.ts';
import { CustomResourceDefinition } from '../../../activities/kubernetes/kinds.ts';
import { loadKubeconfig } from '../../../activities/kubernetes/kubeconfig.ts';
import { ensureTools } from '../../../cli/bootstrap/tools.js';
import { SECOND } from '../../../resources/duration.ts';
import { until } from '../until.ts';
import { writeCredentials } from './credentials.ts';
import type { Workspace } from './workspace.ts';

export type Kubernetes = Awaited<ReturnType<typeof startKubernetes>>;

/** `oldest` is the oldest release of Kubernetes that Steward supports. */
export type KubernetesRelease = 'current' | 'oldest';

const SERVERS = {
  current: ['kube-apiserver', 'kube-controller-manager'],
  oldest: ['kube-apiserver-oldest', 'kube-controller-manager-oldest'],
} as const;

/** Starts a real control plane without nodes. Objects are stored, validated and garbage-collected, but no pod runs. */
export async function startKubernetes(
  workspace: Workspace,
  crds: readonly object[],
  signal?: AbortSignal,
  release: KubernetesRelease = 'current',
) {
  const [apiServerTool, controllerManagerTool] = SERVERS[release];
  const tools = await ensureTools(['etcd', apiServerTool, controllerManagerTool, 'kubectl']);
  const etcdUrl = `http://127.0.0.1:${await workspace.ports.take('etcd')}`;
  const peerUrl = `http://127.0.0.1:${await workspace.ports.take('etcd-peer')}`;
  const port = await workspace.ports.take('kube-apiserver');
  const files = writeCredentials(workspace, `https://127.0.0.1:${port}`);
  const api = new KubernetesClient(new Connection(() => loadKubeconfig(files.kubeconfig)));

  function kubectl(args: readonly string[], input = ''): Promise<string> {
    return new Promise((resolve, reject) => {
      const options = { env: { ...workspace.env, KUBECONFIG: files.kubeconfig }, maxBuffer: Infinity };
      const child = execFile(tools.kubectl, args, options, (error, stdout, stderr) =>
        error ? reject(new Error(`kubectl ${args[0]}: ${stderr.trim() || error.message}`)) : resolve(stdout),
      );
      child.stdin?.on('error', () => {}).end(input);
    });
  }

  async function applyCrds(items: readonly object[], signal?: AbortSignal): Promise<void> {
    const list = JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
    await kubectl(['apply', '--server-side', '--force-conflicts', '--validate=false', '-f', '-'], list);
    await until('the CRDs', () => allEstablished(api), { signal });
  }

  const etcd = workspace.daemon({
    name: 'etcd',
    command: [
      tools.etcd,
      `--data-dir=${workspace.path('etcd')}`,
      `--listen-client-urls=${etcdUrl}`,
      `--advertise-client-urls=${etcdUrl}`,
      `--listen-peer-urls=${peerUrl}`,
      `--initial-advertise-peer-urls=${peerUrl}`,
      `--initial-cluster=default=${peerUrl}`,
    ],
    // etcd 3.4 refuses to start on Arm without this.
    env: process.arch === 'arm64' ? { ETCD_UNSUPPORTED_ARCH: 'arm64' } : {},
    ready: async () => (await fetch(`${etcdUrl}/health`)).ok,
    grace: 3 * SECOND,
  });
  const apiServer = workspace.daemon({
    name: 'kube-apiserver',
    command: [
      tools[apiServerTool],
      `--etcd-servers=${etcdUrl}`,
      '--bind-address=127.0.0.1',
      '--advertise-address=127.0.0.1',
      '--endpoint-reconciler-type=none',
      `--secure-port=${port}`,
      `--cert-dir=${workspace.path('pki')}`,
      `--token-auth-file=${files.tokens}`,
      '--authorization-mode=RBAC',
      // OpenShift has this plugin on. Permissions that satisfy it are enough without it too.
      '--enable-admission-plugins=OwnerReferencesPermissionEnforcement',
      // Logs each request that RBAC refuses.
      '--vmodule=rbac=5',
      '--service-account-issuer=https://kubernetes.default.svc',
      `--service-account-key-file=${files.signingKey}`,
      `--service-account-signing-key-file=${files.signingKey}`,
      '--service-cluster-ip-range=10.0.0.0/24',
      `--audit-policy-file=${files.auditPolicy}`,
      `--audit-log-path=${files.auditLog}`,
      '--audit-log-maxbackup=1',
    ],
    // By default the server spends much of its time on garbage collection, because its live heap is small.
    env: { GOGC: '400' },
    ready: async () => (await api.connection.stream({ path: '/readyz' })).text(),
  });
  const controllerManager = workspace.daemon({
    name: 'kube-controller-manager',
    command: [
      tools[controllerManagerTool],
      `--kubeconfig=${files.kubeconfig}`,
      '--leader-elect=false',
      '--secure-port=0',
      '--controllers=garbagecollector,namespace,serviceaccount,clusterrole-aggregation',
    ],
    ready: () => kubectl(['get', 'serviceaccount', 'default']),
  });

  await etcd.start(signal);
  await apiServer.start(signal);
  // Install the CRDs first. The garbage collector would notice later ones only at its next discovery, up to 30 s later.
  if (crds.length > 0) await applyCrds(crds, signal);
  await controllerManager.start(signal);

  const { kubeconfig, stewardKubeconfig, auditLog } = files;
  return {
    api,
    kubectl,
    applyCrds,
    kubeconfig,
    stewardKubeconfig,
    auditLog,
    etcdUrl,
    etcd,
    apiServer,
    controllerManager,
  };
}

async function allEstablished(api: KubernetesClient): Promise<boolean> {
  type Crd = { status?: { conditions?: { type: string; status: string }[] | null } };
  return (await api.list<Crd>(CustomResourceDefinition)).every((crd) =>
    crd.status?.conditions?.some(({ type, status }) => type === 'Established' && status === 'True'),
  );
}
