import { catalogImage } from '../../../controllers/catalogd/node/demo.ts';
import { steward } from '../../../controllers/index.ts';
import { bundleFiles, Csv, STORAGE } from '../../support/bundles.ts';
import { useClouds } from '../../support/constellation.ts';
import { jsonLines, useExtensions } from '../../support/extensions.ts';
import { useCloudFoundry } from '../../support/kpack.ts';
import { configMap } from '../../support/operator.ts';
import { Relay } from '../../support/relay.ts';
import { startCatalogService } from './catalog-service.ts';

/** Images take time to push, so their releases come round again after this many. */
export const EDITIONS = 5;

/** All that the built-in controllers act on. Steward reaches the registry, AWS and the CF API through `links`. */
export function useOutside(world) {
  const outside = { world, clouds: useClouds(), cf: useCloudFoundry(), bundles: useExtensions(world), links: {} };
  const { clouds, cf, bundles, links } = outside;
  outside.args = ['--controllers', steward.controllers.map(({ name }) => name).join()];
  let service;

  beforeAll(async () => {
    await Promise.all(['cf-workloads', STORAGE].map((name) => world.namespace(name)));
    await Promise.all(Array.from({ length: EDITIONS }, (_, edition) => pushEdition(bundles, edition)));

    let settings = JSON.stringify({ ...clouds.environment(), ...cf.environment });
    const urls = { registry: `http://${bundles.registry.host}`, aws: clouds.aws.url, cf: cf.url };
    for (const [name, url] of Object.entries(urls)) {
      links[name] = await new Relay().listen(Number(new URL(url).port));
      settings = settings.replaceAll(`"${url}"`, `"http://${links[name].address}"`);
    }
    await pushOperator(bundles, links.registry.address);
    service = await startCatalogService(() => outside.replica);
    outside.env = {
      ...JSON.parse(settings),
      STEWARD_CATALOG_URL: service.url,
      STEWARD_HELM_PROGRAM: bundles.program,
      // A release whose Helm was killed stays pending for this long.
      STEWARD_HELM_TIMEOUT: '15s',
      STEWARD_DRAIN_TIMEOUT: '4s',
    };
  });
  afterEach(() => Object.values(links).forEach((link) => link.restore()));
  afterAll(() => [...Object.values(links), service].forEach((link) => link?.close()));
  return outside;
}

export const catalogText = (edition) => `{"name":"edition-${edition}"}\n`;

/** Pushes the catalog `operators`, whose package `operator` has a version for each edition. No bundle has a Deployment. */
async function pushOperator(extensions, address) {
  const { crane, host } = extensions.registry;
  const operator = extensions.package('operator');
  const bare = { crd: false, csv: { install: { strategy: 'deployment', spec: {} } } };
  await Promise.all(Array.from({ length: EDITIONS }, (_, edition) => operator.add(`${edition}.0.0`, bare)));
  const text = jsonLines(operator.metas()).replaceAll(host, address);
  await crane.push(`${host}/operators:latest`, catalogImage({ 'all.json': text }));
}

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
