import { KeptnWorkload, KeptnWorkloadVersion } from '../../controllers/keptn/kinds.ts';

export const REFERENCE = { kind: 'ReplicaSet', name: 'web-1', uid: 'uid-1' };

/** A KeptnWorkload at version 1, with `version(v)` for its KeptnWorkloadVersions. */
export async function createWorkload(world, namespace, name, spec = {}, metadata = {}) {
  const workload = await world.create('keptn-workload', KeptnWorkload, {
    metadata: { namespace, name, ...metadata },
    spec: { app: 'shop', version: '1', resourceReference: REFERENCE, ...spec },
  });
  return Object.assign(workload, {
    version: (version) => world.handle(KeptnWorkloadVersion, { namespace, name: `${name}-${version}` }),
    async deploy(version) {
      await workload.patch({ spec: { version } });
      await workload.reaches({ status: { currentVersion: version } });
    },
  });
}

export async function versionNames(world, namespace) {
  return (await world.api.list(KeptnWorkloadVersion, { namespace })).map(({ metadata }) => metadata.name);
}
