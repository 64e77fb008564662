/** What turns the tests' control plane into a cluster with one node. */
import { cpSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { ensureTools } from '../../../cli/bootstrap/tools.js';
import { sh } from '../machine/cache.ts';
import { BRIDGE, NODE_IP, POD_RANGE } from './network.ts';

export const PAUSE_IMAGE = 'registry.example/pause:1';

/** The sandbox's controller manager runs the garbage collector and the namespace controller. A second one runs these. */
const CONTROLLERS = 'deployment,replicaset,statefulset,endpointslice,disruption,nodelifecycle,root-ca-cert-publisher';

export async function startContainerd(workspace) {
  const [plugins, config] = ['cni-plugins', 'cni-config'].map((name) => workspace.path(name));
  cpSync('/usr/lib/cni', plugins, { recursive: true });
  symlinkSync(path.join(import.meta.dirname, 'loopback-plugin.js'), path.join(plugins, 'node-loopback'));
  const ipam = { type: 'host-local', subnet: POD_RANGE, routes: [{ dst: '0.0.0.0/0' }] };
  const chain = [
    { type: 'bridge', bridge: BRIDGE, isGateway: true, hairpinMode: true, ipam },
    { type: 'node-loopback', nodeIp: NODE_IP },
  ];
  mkdirSync(config);
  writeFileSync(
    path.join(config, 'pods.conflist'),
    JSON.stringify({ cniVersion: '0.4.0', name: 'pods', plugins: chain }),
  );
  writeFileSync(
    workspace.path('containerd.toml'),
    `version = 2
    disabled_plugins = ["io.containerd.internal.v1.opt"]
    [plugins."io.containerd.grpc.v1.cri"]
    sandbox_image = "${PAUSE_IMAGE}"
    restrict_oom_score_adj = true
    disable_apparmor = true
    cni = { bin_dir = ${JSON.stringify(plugins)}, conf_dir = ${JSON.stringify(config)} }`,
  );
  const command = ['containerd', '--config', workspace.path('containerd.toml')];
  await workspace.daemon({ name: 'containerd', command, ready: () => sh(['ctr', 'version']) }).start();
}

export async function startKubelet({ workspace, kubernetes: { kubeconfig, kubectl } }) {
  const folder = path.dirname((await ensureTools(['kube-apiserver']))['kube-apiserver']);
  const spawn = (program, flags, name = program) =>
    workspace.daemon({ name, command: [path.join(folder, program), `--kubeconfig=${kubeconfig}`, ...flags] }).spawn();
  const alone = ['--leader-elect=false', '--secure-port=0'];

  const kubeletConfig = {
    apiVersion: 'kubelet.config.k8s.io/v1beta1',
    kind: 'KubeletConfiguration',
    featureGates: { KubeletInUserNamespace: true },
    containerRuntimeEndpoint: 'unix:///run/containerd/containerd.sock',
    oomScoreAdj: 0,
    failSwapOn: false,
    makeIPTablesUtilChains: false,
    authentication: { anonymous: { enabled: true }, webhook: { enabled: false } },
    authorization: { mode: 'AlwaysAllow' },
    clusterDNS: [NODE_IP],
    clusterDomain: 'cluster.local',
    volumePluginDir: workspace.path('volume-plugins'),
    // How full the machine's disk is must not evict pods, or delete images that cannot be pulled again.
    evictionHard: { 'memory.available': '100Mi' },
    imageGCHighThresholdPercent: 100,
  };
  writeFileSync(workspace.path('kubelet.json'), JSON.stringify(kubeletConfig));

  const rootCa = `--root-ca-file=${workspace.path('pki', 'apiserver.crt')}`;
  spawn('kube-controller-manager', [...alone, `--controllers=${CONTROLLERS}`, rootCa], 'workload-controllers');
  spawn('kube-scheduler', alone);
  spawn('kubelet', [`--config=${workspace.path('kubelet.json')}`, `--node-ip=${NODE_IP}`]);
  spawn('kube-proxy', [
    '--proxy-mode=nftables',
    `--cluster-cidr=${POD_RANGE}`,
    // Any other values would have it change the machine's settings.
    '--oom-score-adj=0',
    '--conntrack-max-per-core=0',
    '--conntrack-tcp-timeout-established=0',
    '--conntrack-tcp-timeout-close-wait=0',
  ]);
  await kubectl(['wait', 'node/node', '--for=create', '--timeout=2m']);
  await kubectl(['wait', 'node/node', '--for=condition=Ready', '--timeout=2m']);
}
