import { v1 } from '../../../controllers/catalogd/v1.ts';
import { v1alpha1 } from '../../../controllers/catalogd/v1alpha1.ts';
import { createCatalog } from '../../support/catalogs.ts';
import { denyUpdates } from '../../support/troubles.ts';

let count = 0;

/** A catalog of a working image. `prepare` breaks it first, and returns its `repair` and any other `image`. */
const catalog =
  (api, prepare) =>
  async ({ world, repository, bundles }) => {
    const name = `catalog-${++count}`;
    const repo = await repository(name);
    const good = await repo.push('good');
    const { image = { ref: repo.ref }, ...rest } = await prepare(repo, bundles);
    const resource = await createCatalog(world, api, name, image);
    const repair = () => resource.setImage({ ref: good.image, ...(image.pullSecret && { pullSecret: null }) });
    return { resource, repair, ...rest };
  };

export const catalogsWithoutSettings = [v1alpha1, v1].map((api) => ({
  what: `a ${api.api} catalog when its URL is not configured`,
  shows: ['Blocked', 'SettingMissing', 'STEWARD_CATALOG_URL'],
  cause: catalog(api, () => ({ repair: undefined })),
}));

const ofBoth = (api) => [
  {
    what: `a ${api.api} catalog whose tag does not exist`,
    shows: ['Retrying', 'PassFailed', 'absent'],
    cause: catalog(api, ({ ref }) => ({ image: { ref: ref.replace(':latest', ':absent') } })),
  },
  {
    what: `a ${api.api} catalog whose registry is down`,
    shows: ['Retrying', 'PassFailed', '503'],
    cause: catalog(api, ({ proxy }) => {
      void proxy.inject({ match: /manifests/, effect: { status: 503 } });
      return { repair: () => proxy.clearFaults(), unwatched: true };
    }),
  },
  {
    what: `a ${api.api} catalog whose content cannot be read`,
    shows: ['Blocked', 'FailedToStore', 'all.json'],
    cause: catalog(api, async (repo) => ({
      image: { ref: (await repo.push('broken', `{"schema": ${++count}}`)).image },
    })),
  },
  {
    what: `a ${api.api} catalog whose image is no catalog`,
    shows: ['Blocked', 'UnpackFailed', 'the image has no label'],
    cause: catalog(api, async (_, bundles) => {
      const image = await bundles.push(`unlabelled-${api.api}`, { 'readme.txt': api.api });
      return { image: { ref: image.replace(':latest', `@${await bundles.registry.crane.run('digest', image)}`) } };
    }),
  },
  {
    what: `a ${api.api} catalog whose cleanup an admission policy denies`,
    shows: ['Retrying', 'PassFailed', 'not now'],
    deleting: true,
    async cause(setting) {
      const { resource } = await catalog(api, () => ({}))(setting);
      await resource.settles('Converged');
      const { restore } = await denyUpdates(setting.world, resource);
      await resource.delete();
      return { resource, repair: restore, unwatched: true };
    },
  },
];

export const catalogd = [
  ...[v1alpha1, v1].flatMap(ofBoth),
  {
    what: 'a v1alpha1 catalog with an invalid reference',
    shows: ['Blocked', 'UnpackFailed', 'leave out the scheme'],
    cause: catalog(v1alpha1, ({ ref }) => ({ image: { ref: `http://${ref}` } })),
  },
  {
    what: 'a v1alpha1 catalog whose pull secret does not exist',
    shows: ['Retrying', 'PassFailed', 'pull secret "absent"'],
    cause: catalog(v1alpha1, ({ ref }) => ({ image: { ref, pullSecret: 'absent' } })),
  },
];
