import { catalogImage } from '../../../controllers/catalogd/node/demo.ts';
import { bundleFiles, Csv, STORAGE, useBundles } from '../../support/bundles.ts';
import { useClouds } from '../../support/constellation.ts';
import { useCloudFoundry } from '../../support/kpack.ts';
import { configMap } from '../../support/operator.ts';
import { Relay } from '../../support/relay.ts';

/** Images take time to push, so their releases come round again after this many. */
export const EDITIONS = 5;

/** All that the built-in controllers act on. Steward reaches the registry, AWS and the CF API through `links`. */
export function useOutside(world) {
  const outside = { world, clouds: useClouds(), cf: useCloudFoundry(), bundles: useBundles(world), links: {} };
  const { clouds, cf, bundles, links } = outside;

  beforeAll(async () => {
    await Promise.all(['cf-workloads', STORAGE].map((name) => world.namespace(name)));
    await Promise.all(Array.from({ length: EDITIONS }, (_, edition) => pushEdition(bundles, edition)));

    let settings = JSON.stringify({ ...clouds.environment(), ...cf.environment });
    const urls = { registry: `http://${bundles.registry.host}`, aws: clouds.aws.url, cf: cf.url };
    for (const [name, url] of Object.entries(urls)) {
      links[name] = await new Relay().listen(Number(new URL(url).port));
      settings = settings.replaceAll(`"${url}"`, `"http://${links[name].address}"`);
    }
    outside.env = {
      ...JSON.parse(settings),
      STEWARD_CATALOG_URL: 'http://127.0.0.1',
      STEWARD_HELM_PROGRAM: bundles.program,
      // A release whose Helm was killed stays pending for this long.
      STEWARD_HELM_TIMEOUT: '15s',
      STEWARD_DRAIN_TIMEOUT: '4s',
    };
  });
  afterEach(() => Object.values(links).forEach((link) => link.restore()));
  afterAll(() => Object.values(links).forEach((link) => link.close()));
  return outside;
}

export const catalogText = (edition) => `{"name":"edition-${edition}"}\n`;

function pushEdition(bundles, edition) {
  const { crane, host } = bundles.registry;
  const csv = {
    apiVersion: `${Csv.group}/v1alpha1`,
    kind: Csv.kind,
    metadata: { name: `tool.v${edition}` },
    spec: { version: `${edition}.0.0` },
  };
  return Promise.all([
    crane.push(`${host}/catalog-${edition}:latest`, catalogImage({ 'all.json': catalogText(edition) })),
    bundles.push(`bundle-${edition}`, bundleFiles('tool', [csv, configMap('settings', { edition: `${edition}` })])),
  ]);
}
