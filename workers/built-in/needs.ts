import { clusterCatalogV1 } from '../../controllers/catalogd/cluster-catalog-v1.controller.ts';
import { clusterCatalog } from '../../controllers/catalogd/cluster-catalog.controller.ts';
import { NodeVersion } from '../../controllers/constellation/kinds.ts';
import { scalingGroup } from '../../controllers/constellation/scaling-group.controller.ts';
import { keptnWorkload } from '../../controllers/keptn/keptn-workload.controller.ts';
import { KeptnConfig, KeptnWorkloadVersion } from '../../controllers/keptn/kinds.ts';
import { StatefulSet } from '../../controllers/kpack/kinds.ts';
import { kpackImage } from '../../controllers/kpack/kpack-image.controller.ts';
import { bundleInstance } from '../../controllers/kuberpak/bundle-instance.controller.ts';
import { bundle } from '../../controllers/kuberpak/bundle.controller.ts';
import { ConfigMap } from '../../controllers/kuberpak/kinds.ts';
import type { Kind } from '../../resources/kind.ts';
import { may, need, type Needs } from '../program/rbac.ts';

const SECRETS = { group: '', plural: 'secrets' };
const NAMESPACES = { group: '', plural: 'namespaces' };
const EVERYTHING = { group: '*', plural: '*' };

const report = (kind: Kind) => may(['patch'], kind, { subresource: 'status' });
const serve = (kind: Kind) => may(['get', 'list', 'watch'], kind);

export const needs: readonly Needs[] = [
  need(keptnWorkload, (_, env) => ({
    controller: [
      ...report(keptnWorkload.kind),
      ...may(['create', 'patch'], KeptnWorkloadVersion),
      ...may(['list'], KeptnConfig, { namespace: env.namespace('KEPTN_NAMESPACE') ?? 'keptn-system' }),
    ],
  })),

  need(kpackImage, ({ imagesNamespace, workloadsNamespace }) => ({
    controller: [
      ...may(['patch'], kpackImage.kind, { namespace: imagesNamespace }),
      ...may(['patch'], StatefulSet, { namespace: workloadsNamespace }),
    ],
  })),

  need(scalingGroup, () => ({
    controller: [...report(scalingGroup.kind), ...may(['list'], scalingGroup.kind), ...may(['list'], NodeVersion)],
  })),

  need(clusterCatalog, ({ namespace }) => ({
    controller: report(clusterCatalog.kind),
    registry: [...serve(clusterCatalog.kind), ...may(['get'], SECRETS, { namespace })],
  })),

  need(clusterCatalogV1, ({ pullSecret }) => ({
    controller: report(clusterCatalogV1.kind),
    registry: [...serve(clusterCatalogV1.kind), ...(pullSecret ? may(['get'], SECRETS, pullSecret) : [])],
  })),

  need(bundle, ({ namespace }) => ({
    controller: report(bundle.kind),
    registry: [
      ...may(['list', 'create', 'delete'], ConfigMap, { namespace }),
      // Not to create it: where rights are granted in a namespace, it exists.
      ...may(['get'], NAMESPACES, { name: namespace }),
      // A Bundle names the namespace of each of its pull secrets.
      ...may(['get'], SECRETS),
    ],
  })),

  need(bundleInstance, () => ({
    controller: [...report(bundleInstance.kind), ...may(['patch'], bundleInstance.kind)],
    // A bundle may hold any object, and Kubernetes lets nobody grant a right that they lack.
    helm: may(['*'], EVERYTHING),
  })),
];
