import path from 'node:path';
import { needs } from '../workers/built-in/needs.ts';
import { tools } from '../workers/built-in/tools.ts';
import { upstreams } from '../workers/built-in/upstreams.ts';
import type { Program } from '../workers/program/program.ts';
import { constellationProvider } from '../workers/providers/constellation.ts';
import { clusterCatalogV1 } from './catalogd/cluster-catalog-v1.controller.ts';
import { clusterCatalog } from './catalogd/cluster-catalog.controller.ts';
import { catalogProvider } from './catalogd/node/provider.ts';
import { cloudProvider } from './constellation/node/module.ts';
import { scalingGroup } from './constellation/scaling-group.controller.ts';
import { keptnWorkload } from './keptn/keptn-workload.controller.ts';
import { keptnProvider } from './keptn/node/module.ts';
import { kpackImage } from './kpack/kpack-image.controller.ts';
import { cloudFoundryProvider } from './kpack/node/module.ts';
import { bundleInstance } from './kuberpak/bundle-instance.controller.ts';
import { bundle } from './kuberpak/bundle.controller.ts';
import { helmProvider } from './kuberpak/node/release/provider.ts';
import { bundleProvider } from './kuberpak/node/unpack/provider.ts';

const isBuilt = import.meta.filename.endsWith('.js');

/** The built-in controllers. */
export const steward: Program = {
  name: 'steward',
  controllers: [keptnWorkload, kpackImage, scalingGroup, clusterCatalog, clusterCatalogV1, bundle, bundleInstance],
  providers: [
    keptnProvider,
    cloudFoundryProvider,
    cloudProvider,
    constellationProvider,
    catalogProvider,
    bundleProvider,
    helmProvider,
  ],
  controllersPath: path.join(import.meta.dirname, `../workflows/index.${isBuilt ? 'js' : 'ts'}`),
  prebuiltPath: isBuilt ? path.join(import.meta.dirname, '../workflow-bundle.js') : undefined,
  needs,
  tools,
  upstreams,
};
