import { createWorkload } from '../../support/keptn.ts';
import { refuseVersions } from '../../support/troubles.ts';

export const keptn = [
  {
    what: 'a workload with a version that makes no valid name',
    shows: ['Blocked', 'InvalidVersionName', '2.0+rc1'],
    async cause({ world }) {
      const resource = await createWorkload(world, 'default', 'invalid', { version: '2.0+rc1' });
      return { resource, repair: () => resource.patch({ spec: { version: '2' } }) };
    },
  },
  {
    what: "a workload whose version has the name of another workload's",
    shows: ['Blocked', 'VersionNameTaken', 'KeptnWorkload taken-b'],
    async cause({ world }) {
      await (await createWorkload(world, 'default', 'taken-b', { version: 'c' })).settles('Converged');
      const resource = await createWorkload(world, 'default', 'taken', { version: 'b-c' });
      return { resource, repair: () => resource.patch({ spec: { version: '2' } }) };
    },
  },
  {
    what: "a recreated workload whose predecessor's version is not deleted",
    shows: ['Waiting', 'OldVersionPresent', 'recreated-1'],
    async cause({ world }) {
      const old = await createWorkload(world, 'default', 'recreated');
      await old.settles('Converged');
      await old.version('1').patch({ metadata: { finalizers: ['example.com/slow'] } });
      await old.delete();
      const resource = await createWorkload(world, 'default', 'recreated');
      return { resource, repair: () => old.version('1').patch({ metadata: { finalizers: null } }) };
    },
  },
  {
    what: 'a workload whose version an admission policy denies',
    shows: ['Retrying', 'PassFailed', 'this namespace is frozen'],
    async cause({ world }) {
      const namespace = await world.namespace();
      const { restore } = await refuseVersions(world, namespace);
      return { resource: await createWorkload(world, namespace, 'denied'), repair: restore, unwatched: true };
    },
  },
];
