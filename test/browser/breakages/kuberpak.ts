import { Bundle, INSTALL_NAMESPACE } from '../../../controllers/kuberpak/kinds.ts';
import { SUSPEND } from '../../../resources/object.ts';
import { bundleFiles, OUR_CLASS } from '../../support/bundles.ts';
import { configMap, INVALID_SERVICE } from '../../support/operator.ts';

const SETTINGS = configMap('settings');
const workingImage = (bundles, name) => bundles.push(name, bundleFiles(name, [SETTINGS]));

/** A Bundle of the image that `imageOf` returns, which is repaired by naming a working one. */
const bundle =
  (name, imageOf) =>
  async ({ bundles }) => {
    const image = await workingImage(bundles, name);
    const resource = await bundles.create(name, { image, ...(await imageOf(image, bundles)) });
    return { resource, repair: () => resource.patch({ spec: { image, imagePullSecrets: null } }) };
  };

/** An instance of a Bundle with these further objects, which is repaired by switching to one without them. */
const instance =
  (name, objects, { upgrade = false } = {}) =>
  async ({ bundles }) => {
    const [good, bad] = [`${name}-good`, `${name}-bad`];
    await bundles.filled(good, name, [SETTINGS]);
    if (objects) await bundles.filled(bad, name, [SETTINGS, ...objects]);
    const resource = await bundles.instance(name, upgrade ? good : bad);
    if (upgrade) await resource.installs().then(() => resource.switchTo(bad));
    return { resource, repair: () => resource.switchTo(good) };
  };

/** An instance of a suspended Bundle with this status, which is repaired by resuming the Bundle. */
const instanceOfHeldBundle =
  (name, status) =>
  async ({ world, bundles }) => {
    const held = await world.create('bundle', Bundle, {
      metadata: { name, annotations: { [SUSPEND]: 'true' } },
      spec: { provisionerClassName: OUR_CLASS, image: await workingImage(bundles, name) },
    });
    if (status) await world.api.patch(Bundle, { name }, { status }, { subresource: 'status' });
    return { resource: await bundles.instance(name, name), repair: () => held.annotate({ [SUSPEND]: null }) };
  };

export const kuberpak = [
  {
    what: 'a Bundle whose tag does not exist',
    shows: ['Retrying', 'PassFailed', 'absent'],
    cause: bundle('no-tag', (image) => ({ image: image.replace(':latest', ':absent') })),
  },
  {
    what: 'a Bundle whose pull secret does not exist',
    shows: ['Retrying', 'PassFailed', 'pull secret "absent"'],
    cause: bundle('no-secret', () => ({ imagePullSecrets: [{ namespace: 'default', name: 'absent' }] })),
  },
  {
    what: 'a Bundle whose image is no bundle',
    shows: ['Blocked', 'UnpackFailed', '/manifests is missing'],
    cause: bundle('no-bundle', async (_, bundles) => {
      const image = await bundles.push('empty', { 'readme.txt': 'nothing here' });
      return { image: `${image}@${await bundles.registry.crane.run('digest', image)}` };
    }),
  },
  {
    what: 'an instance whose Bundle does not exist',
    shows: ['Blocked', 'BundleLookupFailed', 'does not exist'],
    cause: instance('missing', undefined),
  },
  {
    what: 'an instance whose Bundle is not unpacked',
    shows: ['Waiting', 'BundleUnpackPending', 'not unpacked yet'],
    cause: instanceOfHeldBundle('pending'),
  },
  {
    what: 'an instance whose Bundle stopped halfway through its unpacking',
    shows: ['Waiting', 'BundleUnpackRunning', 'is being unpacked'],
    cause: instanceOfHeldBundle('halfway', { phase: 'Unpacking', observedGeneration: 1 }),
  },
  {
    what: 'an instance whose release has a pending revision',
    shows: ['Waiting', 'ErrorGettingReleaseState', 'revision 1 is pending-upgrade'],
    async cause(setting) {
      const { resource } = await instance('busy', [])(setting);
      await resource.installs();
      const [{ metadata }] = await resource.secrets();
      const label = (status) =>
        setting.world.kubectl([
          'label',
          'secret',
          metadata.name,
          '-n',
          metadata.namespace,
          `status=${status}`,
          '--overwrite',
        ]);
      await label('pending-upgrade');
      await resource.force();
      return { resource, repair: () => label('deployed') };
    },
  },
  {
    what: 'an instance whose Bundle cannot be unpacked',
    shows: ['Blocked', 'BundleUnpackFailing', 'cannot be unpacked'],
    async cause(setting) {
      const failing = await bundle('failing', (image) => ({ image: `${image}-absent` }))(setting);
      await failing.resource.settles('Retrying');
      const resource = await setting.bundles.instance('failing', 'failing');
      return { resource, repair: failing.repair, alsoBroken: [['bundle', 'Retrying']] };
    },
  },
  {
    what: 'an instance with an object that the API server rejects',
    shows: ['Blocked', 'InstallFailed', 'is invalid'],
    cause: instance('rejected', [INVALID_SERVICE]),
  },
  {
    what: 'an instance whose upgrade is rolled back',
    shows: ['Blocked', 'UpgradeFailed', 'is invalid'],
    cause: instance('rolled-back', [INVALID_SERVICE], { upgrade: true }),
  },
  {
    what: 'an instance with an object of an unknown kind',
    shows: ['Retrying', 'PassFailed', 'Unknown'],
    cause: instance('unknown', [{ apiVersion: 'example.com/v1', kind: 'Unknown', metadata: { name: 'one' } }]),
  },
  {
    what: 'an instance with an invalid namespace',
    shows: ['Blocked', 'InstallFailed', INSTALL_NAMESPACE],
    async cause({ bundles }) {
      await bundles.filled('nowhere', 'nowhere', [SETTINGS]);
      const resource = await bundles.instance('nowhere', 'nowhere', { [INSTALL_NAMESPACE]: 'No Where' });
      return { resource, repair: () => resource.annotate({ [INSTALL_NAMESPACE]: null }) };
    },
  },
];
