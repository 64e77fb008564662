import { clusterCatalogDemo } from '../../../controllers/catalogd/node/demo.ts';
import { scalingGroupDemo } from '../../../controllers/constellation/node/demo.ts';
import { keptnWorkloadDemo } from '../../../controllers/keptn/node/demo.ts';
import { kpackImageDemo } from '../../../controllers/kpack/node/demo.ts';
import { bundleDemo } from '../../../controllers/kuberpak/node/demo.ts';
import type { DemoFactory } from '../demo.ts';

export const DEMOS: readonly DemoFactory[] = [
  keptnWorkloadDemo,
  kpackImageDemo,
  scalingGroupDemo,
  clusterCatalogDemo,
  bundleDemo,
];
