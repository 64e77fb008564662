import { converged, defineController } from '../../workflows/api/index.ts';
import { NAME_LABEL } from './kinds.ts';
import { advice, catalogReconciler, catalogs } from './reconciler.ts';
import { GLOBAL_PULL_SECRET, readCatalogUrl } from './settings.ts';
import { isAvailable, isCurrent, lacksNameLabel, pollInterval, v1 } from './v1.ts';

export const clusterCatalogV1 = defineController({
  name: v1.controller,
  kind: v1.kind,
  permits: false,
  conditions: 'abnormal',
  settings: (env) => ({ url: readCatalogUrl(env), pullSecret: env.ref(GLOBAL_PULL_SECRET) }),
  uses: { catalogs },
  poll: pollInterval,
  advice,

  async reconcile(object, pass) {
    const catalog = catalogReconciler(v1, object, pass);
    if (lacksNameLabel(object)) await catalog.patcher.setLabel(NAME_LABEL, object.metadata.name);
    if (!isAvailable(object)) return catalog.withdraw('unavailable');
    if (pass.forced || !isCurrent(object, pass.settings)) await catalog.refresh();
    return converged();
  },

  finalizer: {
    name: 'olm.operatorframework.io/delete-server-cache',
    cleanup: (object, pass) => catalogReconciler(v1, object, pass).withdraw('deleted'),
  },
});
