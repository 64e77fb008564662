/**
 * @typedef {object} Package
 * @property {string} name Its name on conda-forge.
 * @property {string} [program] The executable's name, if it differs from the tool's name.
 * @property {string} range A version range, not an exact version, because the available builds differ by platform.
 * @property {string} advice What the user should install if conda-forge has no build.
 * @property {boolean} [onDemand] Whether it is left out of `TOOLS`, and installed only when asked for by name.
 */

const NODE_MAJOR = 24;

/** @type {Package} */
const kubernetesServer = {
  name: 'kubernetes-server',
  range: '>=1.34,<1.35',
  advice: 'Kubernetes 1.34 from https://kubernetes.io/releases/download/, or built from its source',
};

/**
 * A program of the oldest Kubernetes that Steward supports.
 *
 * @param {string} program
 * @returns {Package & { onDemand: true }}
 */
function ofOldestKubernetes(program) {
  const advice = `${program} of Kubernetes 1.24, under the name ${program}-oldest, from https://kubernetes.io/releases/`;
  return { name: kubernetesServer.name, program, range: '>=1.24,<1.25', advice, onDemand: true };
}

/** The package that provides each tool. */
export const CATALOG = /** @satisfies {Record<string, Package>} */ ({
  node: {
    name: 'nodejs',
    range: `>=${NODE_MAJOR},<${NODE_MAJOR + 1}`,
    advice: `Node ${NODE_MAJOR} or later from https://nodejs.org/en/download`,
  },
  etcd: {
    name: 'etcd',
    range: '>=3.4,<4',
    advice: 'etcd 3.4 or later from https://etcd.io/docs/latest/install/',
  },
  'kube-apiserver': kubernetesServer,
  'kube-controller-manager': kubernetesServer,
  'kube-apiserver-oldest': ofOldestKubernetes('kube-apiserver'),
  'kube-controller-manager-oldest': ofOldestKubernetes('kube-controller-manager'),
  kubectl: {
    name: 'kubernetes-client',
    range: kubernetesServer.range,
    advice: 'kubectl from https://kubernetes.io/docs/tasks/tools/',
  },
  temporal: {
    name: 'temporalio-cli',
    range: '>=1.7,<2',
    advice: 'the Temporal CLI from https://docs.temporal.io/cli',
  },
  moto_server: {
    name: 'moto',
    range: '>=5.1,<6',
    advice: 'moto_server from https://docs.getmoto.org/en/latest/docs/server_mode.html',
    onDemand: true,
  },
  helm: {
    name: 'kubernetes-helm',
    range: '>=4.2,<5',
    advice: 'Helm 4.2 or later from https://helm.sh/docs/intro/install/',
  },
  helm3: {
    name: 'kubernetes-helm',
    program: 'helm',
    range: '>=3.14,<3.15',
    advice: 'Helm 3, under the name helm3, from https://v3.helm.sh/docs/intro/install/',
    onDemand: true,
  },
  argocd: {
    name: 'argocd-cli',
    range: '>=3.1,<4',
    advice: 'argocd from https://argo-cd.readthedocs.io/en/stable/cli_installation/',
    onDemand: true,
  },
  nginx: {
    name: 'nginx',
    range: '>=1.26,<2',
    advice: 'nginx from https://nginx.org/en/download.html',
    onDemand: true,
  },
  prometheus: {
    name: 'prometheus',
    range: '>=2.34,<4',
    advice: 'Prometheus from https://prometheus.io/download/',
    onDemand: true,
  },
  zsh: {
    name: 'zsh',
    range: '>=5.9,<6',
    advice: 'zsh from https://www.zsh.org/',
    onDemand: true,
  },
  fish: {
    name: 'fish',
    range: '>=4,<5',
    advice: 'fish from https://fishshell.com/',
    onDemand: true,
  },
  crane: {
    name: 'crane',
    range: '>=0.20,<1',
    advice: 'crane from https://github.com/google/go-containerregistry/releases',
  },
});

/** @typedef {keyof typeof CATALOG} Tool */

/** The tools that the sandbox and `npm test` need. */
export const TOOLS = /** @type {readonly Tool[]} */ (
  Object.entries(CATALOG).flatMap(([name, pkg]) => ('onDemand' in pkg ? [] : name))
);

/** @param {string} version Such as `24.1.0` or `v24.1.0`. */
export function isSupportedNode(version) {
  return Number.parseInt(version.replace(/^v/, ''), 10) >= NODE_MAJOR;
}

/** A library cannot switch to a newer Node, and on an old one its dependencies would crash without saying why. */
export function requireSupportedNode() {
  if (isSupportedNode(process.version)) return;
  throw new Error(`kube-steward needs Node ${NODE_MAJOR} or later as a library, and this is ${process.version}`);
}
