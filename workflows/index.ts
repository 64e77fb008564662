/** The built-in controllers, as a program's module of controllers. */
export { bundleInstance } from '../controllers/kuberpak/bundle-instance.controller.ts';
export { bundle } from '../controllers/kuberpak/bundle.controller.ts';
export { clusterCatalogV1 } from '../controllers/catalogd/cluster-catalog-v1.controller.ts';
export { clusterCatalog } from '../controllers/catalogd/cluster-catalog.controller.ts';
export { keptnWorkload } from '../controllers/keptn/keptn-workload.controller.ts';
export { kpackImage } from '../controllers/kpack/kpack-image.controller.ts';
export { scalingGroup } from '../controllers/constellation/scaling-group.controller.ts';
