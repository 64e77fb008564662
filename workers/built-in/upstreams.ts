/** From reading each project's manifests and source. None has been seen running beside Steward. */
import { clusterCatalogV1 } from '../../controllers/catalogd/cluster-catalog-v1.controller.ts';
import { clusterCatalog } from '../../controllers/catalogd/cluster-catalog.controller.ts';
import { scalingGroup } from '../../controllers/constellation/scaling-group.controller.ts';
import { keptnWorkload } from '../../controllers/keptn/keptn-workload.controller.ts';
import { StatefulSet } from '../../controllers/kpack/kinds.ts';
import { kpackImage } from '../../controllers/kpack/kpack-image.controller.ts';
import { bundleInstance } from '../../controllers/kuberpak/bundle-instance.controller.ts';
import { bundle } from '../../controllers/kuberpak/bundle.controller.ts';
import type { Controller } from '../../workflows/api/controller.ts';
import type { ReplacedController } from '../program/module.ts';

const statusOf = (controller: Controller) =>
  ({ controller, writes: { kind: controller.kind, subresource: 'status' } }) as const;

const catalogd = {
  name: 'catalogd',
  deployment: 'catalogd-controller-manager',
  managers: ['catalogd', 'manager'],
  remedy:
    'Scale catalogd to zero and delete its mutating webhook. Before turning it off in the Helm chart of OLM, annotate ' +
    'the CRD with helm.sh/resource-policy=keep, or every catalog is deleted with it.',
};

const kuberpak = {
  name: 'kuberpak',
  deployment: 'kuberpak-controller-manager',
  managers: ['kuberpak.io/registry+v1', 'manager'],
  remedy: 'Scale kuberpak to zero. Keep its CRDs and its namespace, which holds the unpacked Bundles.',
};

export const upstreams: readonly ReplacedController[] = [
  {
    // Its webhook writes the spec, and its other controllers write the versions, under the same manager.
    ...statusOf(keptnWorkload),
    name: "Keptn's lifecycle operator",
    deployment: 'lifecycle-operator',
    managers: ['manager'],
    harmless: true,
    remedy: 'Leave it running for its other controllers. Both give a version the same name, so only one creates it.',
  },
  {
    // Only kpack and the CF API write an Image.
    controller: kpackImage,
    writes: { kind: StatefulSet },
    name: "Cloud Foundry's Image controller",
    deployment: 'cf-api-controllers',
    managers: ['cf-api-controllers'],
    remedy:
      'Delete the RoleBinding cf-api-controllers-service-account-statefulsets-updater in the workloads namespace. ' +
      'Leave the Deployment running for its Build controller.',
  },
  {
    ...statusOf(scalingGroup),
    name: "Constellation's node operator",
    deployment: 'constellation-operator-controller-manager',
    managers: ['node-operator', 'manager'],
    remedy:
      'Remove update and patch on scalinggroups/status from the ClusterRole constellation-operator-manager-role. ' +
      'Do not blank its CONSTEL_CSP: it would then delete the ScalingGroups.',
  },
  { ...statusOf(clusterCatalog), ...catalogd },
  { ...statusOf(clusterCatalogV1), ...catalogd },
  { ...statusOf(bundle), ...kuberpak },
  { ...statusOf(bundleInstance), ...kuberpak },
];
