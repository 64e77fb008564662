import { WATCH_NAMESPACE } from '../../../controllers/operator-controller/kinds.ts';
import { Secret } from '../../../resources/kinds/index.ts';
import { stuckStatus } from '../../support/extensions.ts';
import { INVALID_SERVICE } from '../../support/operator.ts';

/** Without a Deployment, an extension converges as soon as it is installed. */
const BARE = { crd: false, csv: { install: { strategy: 'deployment', spec: {} } } };

let published;

/** Every write to a catalog wakes all extensions, so the rows share one package in as few catalogs as will do. */
async function publish(extensions) {
  const tool = extensions.package('tool');
  await Promise.all([
    tool.add('1.0.0', BARE),
    tool.add('2.0.0', { ...BARE, extra: [INVALID_SERVICE] }),
    tool.add('3.0.0', { image: 'http://127.0.0.1/tool' }),
    tool.add('4.0.0', { ...BARE, properties: [{ type: 'olm.package.required', value: { packageName: 'other' } }] }),
    tool.add('5.0.0', { crd: false }),
  ]);
  const metas = tool.metas({ channels: { stable: ['1.0.0', '2.0.0', '3.0.0', '4.0.0', '5.0.0'] } });
  const malformed = { schema: 'olm.bundle', package: 'tool', name: 'tool.v0', properties: [] };
  const catalogs = await Promise.all([
    extensions.serve('tool', metas),
    extensions.serve('tool-copy', metas),
    extensions.serve('tool-malformed', [...metas, malformed]),
    extensions.serve('tool-absent', extensions.package('other').metas()),
  ]);
  await Promise.all(catalogs.map((catalog) => catalog.settles('Converged')));
  return tool;
}

const selecting = (...values) => ({
  matchExpressions: [{ key: 'olm.operatorframework.io/metadata.name', operator: 'In', values }],
});
const WORKING = { version: '1.0.0', channels: ['stable'], selector: selecting('tool') };

/** Creates an extension in a namespace of its own. The options are those of `draft`, in place of the working ones. */
async function create({ world, extensions }, name, { annotations, ...filter } = {}) {
  const tool = await (published ??= publish(extensions));
  const spec = { namespace: await world.namespace(`extension-${name}`) };
  return extensions.createExtension(tool.draft({ ...WORKING, ...filter, metadata: { name, annotations }, spec }));
}

/** An extension with this filter, from the start or after a working install. It is repaired with the working filter. */
const asking =
  (name, filter, { upgrade = false } = {}) =>
  async (setting) => {
    const resource = await create(setting, name, upgrade ? {} : filter);
    if (upgrade) await resource.installs('1.0.0').then(() => resource.wants(filter));
    return { resource, repair: () => resource.wants(WORKING) };
  };

export const operatorController = [
  {
    what: 'an extension whose selector matches no catalog',
    shows: ['Blocked', 'NoCatalog', 'No ClusterCatalog matches'],
    cause: asking('no-catalog', { selector: selecting('absent') }),
  },
  {
    what: 'an extension with an invalid selector',
    shows: ['Blocked', 'InvalidFilter', 'Correct the selector'],
    cause: asking('bad-selector', { selector: selecting() }),
  },
  {
    what: 'an extension whose package is malformed',
    shows: ['Blocked', 'InvalidCatalog', 'is malformed in the catalog tool-malformed'],
    cause: asking('malformed', { selector: selecting('tool-malformed') }),
  },
  {
    what: 'an extension whose package is in no catalog',
    shows: ['Blocked', 'PackageNotFound', 'no bundle of the package'],
    cause: asking('no-package', { selector: selecting('tool-absent') }),
  },
  {
    what: 'an extension whose package is in two catalogs',
    shows: ['Blocked', 'AmbiguousCatalogs', 'tool, tool-copy'],
    cause: asking('tie', { selector: selecting('tool', 'tool-copy') }),
  },
  {
    what: 'an extension whose channel does not exist',
    shows: ['Blocked', 'ChannelNotFound', 'It has the channel stable'],
    cause: asking('no-channel', { channels: ['absent'] }),
  },
  {
    what: 'an extension whose version does not exist',
    shows: ['Blocked', 'VersionNotFound', 'The nearest versions'],
    cause: asking('no-version', { version: '9.x' }),
  },
  {
    what: 'an extension whose version is no successor',
    shows: ['Blocked', 'NoUpgradeEdge', 'Its successors are 2.0.0'],
    cause: asking('no-edge', { version: '5.0.0' }, { upgrade: true }),
  },
  {
    what: 'an extension whose bundle has an invalid reference',
    shows: ['Blocked', 'InvalidImage', 'leave out the scheme'],
    cause: asking('bad-image', { version: '3.0.0' }),
  },
  {
    what: 'an extension whose bundle has a dependency',
    shows: ['Blocked', 'UnsupportedBundle', 'declares a dependency'],
    cause: asking('dependent', { version: '4.0.0' }),
  },
  {
    what: 'an extension with an object that the API server rejects',
    shows: ['Blocked', 'InstallFailed', 'is invalid'],
    cause: asking('refused', { version: '2.0.0' }),
  },
  {
    what: 'an extension whose upgrade is rolled back',
    shows: ['Blocked', 'UpgradeFailed', 'is invalid'],
    cause: asking('undone', { version: '2.0.0' }, { upgrade: true }),
  },
  {
    what: 'an extension that watches an invalid namespace',
    shows: ['Blocked', 'InvalidConfiguration', WATCH_NAMESPACE],
    async cause(setting) {
      const resource = await create(setting, 'bad-watch', { annotations: { [WATCH_NAMESPACE]: 'No Where' } });
      return { resource, repair: () => resource.annotate({ [WATCH_NAMESPACE]: null }) };
    },
  },
  {
    what: 'an extension whose namespace does not exist',
    shows: ['Retrying', 'PassFailed', 'namespace tool-system does not exist'],
    async cause({ extensions }) {
      const tool = await (published ??= publish(extensions));
      const resource = await extensions.createExtension(tool.draft(WORKING));
      return { resource, repair: () => tool.prepare(), unwatched: true };
    },
  },
  {
    what: 'an extension whose release has a pending revision',
    shows: ['Waiting', 'ErrorGettingReleaseState', 'revision 1 is pending-upgrade'],
    async cause(setting) {
      const resource = await create(setting, 'occupied');
      await resource.settles('Converged');
      const [{ metadata }] = await resource.secrets();
      const label = (status) => setting.world.handle(Secret, metadata).patch({ metadata: { labels: { status } } });
      await label('pending-upgrade');
      await resource.force();
      return { resource, repair: () => label('deployed') };
    },
  },
  {
    what: 'an extension whose operator does not start',
    shows: ['Blocked', 'OperatorUnavailable', 'has passed its progress deadline'],
    async cause(setting) {
      const resource = await create(setting, 'stuck', { version: '5.0.0' });
      await resource.installs('5.0.0');
      await resource.rollOut(stuckStatus);
      return { resource, repair: () => resource.rollOut() };
    },
  },
];
