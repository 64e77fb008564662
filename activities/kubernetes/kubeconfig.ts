import { existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { parseYaml } from '../../lib/documents/yaml.ts';
import { inHome } from '../../lib/home.ts';
import { isAbsent } from '../../lib/paths.ts';
import { proxyFor } from '../../lib/proxy.ts';
import { messageOf } from '../../resources/errors.ts';
import { impersonationOf, withImpersonation } from './impersonation.ts';

interface KubeconfigFile {
  users?: { name: string; user?: { tokenFile?: string } }[] | null;
}

/**
 * Finds the cluster as kubectl does: in the files that `paths` lists (the first to define a name wins), then in
 * `~/.kube/config`, then through the pod's ServiceAccount. Unlike the client library, it never guesses an address.
 */
export function loadKubeconfig(paths: string | undefined, context?: string): KubeConfig {
  const files = kubeconfigFiles(paths);
  const config = new KubeConfig();

  if (files.length > 0) {
    const parts = files.filter((file) => readFileSync(file, 'utf8').trim() !== '').map(loadFile);
    config.loadFromOptions({
      clusters: parts.flatMap((part) => part.clusters),
      users: parts.flatMap((part) => part.users),
      contexts: parts.flatMap((part) => part.contexts),
      currentContext: parts.find((part) => part.currentContext)?.currentContext ?? '',
    });
  } else if (paths !== undefined) {
    throw new Error(`${paths} does not exist`);
  } else if (process.env.KUBERNETES_SERVICE_HOST?.trim()) {
    config.loadFromCluster();
  } else {
    throw new Error('it is not set, ~/.kube/config does not exist, and this is not a pod');
  }

  if (context !== undefined) {
    if (!config.getContextObject(context)) throw new Error(`there is no context ${JSON.stringify(context)}`);
    config.setCurrentContext(context);
  }
  const cluster = config.getCurrentCluster();
  if (!cluster) throw new Error(`${files.join(', ')} has no current context with a cluster`);
  // Reject malformed impersonation settings now, instead of on every request.
  impersonationOf(config);

  // The library supports only `proxy-url`. Helm reads its proxy from there too, so both take the same route.
  const server = URL.parse(cluster.server);
  const proxyUrl = cluster.proxyUrl || (server ? proxyFor(server, process.env) : undefined);
  config.clusters = config.clusters.map((one) => (one === cluster ? { ...cluster, proxyUrl } : one));
  return config;
}

/** A home folder that cannot be entered has no kubeconfig. A named file in such a folder is kept, and fails to load. */
export function kubeconfigFiles(paths: string | undefined): string[] {
  if (paths !== undefined) return paths.split(path.delimiter).filter((file) => !isAbsent(file));
  const file = inHome('.kube', 'config');
  return file && existsSync(file) ? [file] : [];
}

function loadFile(file: string): KubeConfig {
  const config = new KubeConfig();
  let content: KubeconfigFile;
  try {
    content = parseYaml(readFileSync(file, 'utf8'), { file, line: 1 })[0]?.value as KubeconfigFile;
    config.loadFromString(JSON.stringify(content));
    config.makePathsAbsolute(path.dirname(file));
  } catch (error) {
    throw new Error(`${file} is not a kubeconfig: ${messageOf(error).replace(`${file}, `, '')}`);
  }

  config.users = config.users.map((parsed) => {
    const entry = content.users?.find((one) => one.name === parsed.name)?.user;
    const user = withImpersonation(parsed, entry);
    // The library ignores `tokenFile`. Its ServiceAccount provider reads such a file, and rereads it when it rotates.
    const name = entry?.tokenFile;
    if (!name) return user;
    const tokenFile = path.resolve(path.dirname(file), name);
    return { ...user, token: undefined, authProvider: { name: 'tokenFile', config: { tokenFile } } };
  });
  return config;
}
