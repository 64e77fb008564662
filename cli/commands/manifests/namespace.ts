import { kubeconfigFiles, loadKubeconfig } from '../../../activities/kubernetes/kubeconfig.ts';
import { messageOf, SettingError } from '../../../resources/errors.ts';
import { readEnvironment } from '../../../workers/config/environment.ts';
import { checkNamespace } from '../../client/names.ts';
import type { CommonOptions } from '../../client/verb.ts';

export type NamespaceOptions = Pick<CommonOptions, 'namespace' | 'kubeconfig' | 'context'>;

/** Chooses as kubectl does. Unlike the commands that call the cluster, it needs no kubeconfig unless a flag names one. */
export function chooseNamespace({ namespace, kubeconfig, context }: NamespaceOptions): string {
  if (namespace !== undefined) return checkNamespace(namespace);
  const paths = kubeconfig ?? readEnvironment(process.env).text('KUBECONFIG');
  const isOptional = kubeconfig === undefined && context === undefined;
  if (isOptional && kubeconfigFiles(paths).length === 0) return 'default';
  try {
    const config = loadKubeconfig(paths, context);
    return checkNamespace(config.getContextObject(config.currentContext)?.namespace || 'default');
  } catch (error) {
    if (isOptional && messageOf(error).includes('has no current context')) return 'default';
    throw new SettingError(kubeconfig === undefined ? 'KUBECONFIG' : '--kubeconfig', messageOf(error));
  }
}
