import { converged, defineController } from '../../workflows/api/index.ts';
import { advice, catalogReconciler, catalogs } from './reconciler.ts';
import { readCatalogUrl } from './settings.ts';
import { isCurrent, pollInterval, timeUntilPoll, v1alpha1 } from './v1alpha1.ts';

export const clusterCatalog = defineController({
  name: v1alpha1.controller,
  kind: v1alpha1.kind,
  permits: false,
  conditions: 'abnormal',
  settings: (env) => ({ url: readCatalogUrl(env), namespace: env.ownNamespace() }),
  uses: { catalogs },
  poll: pollInterval,
  advice,

  async reconcile(object, pass) {
    const catalog = catalogReconciler(v1alpha1, object, pass);
    if (pass.forced || !isCurrent(object, pass.settings, pass.now)) await catalog.refresh();
    return converged({ pollAfter: timeUntilPoll(catalog.patcher.object, pass.now, Math.random()) });
  },

  finalizer: {
    name: 'catalogd.operatorframework.io/delete-server-cache',
    cleanup: (object, pass) => catalogReconciler(v1alpha1, object, pass).withdraw('deleted'),
  },
});
