import path from 'node:path';
import { EXAMPLES, type DemoFactory } from '../../../infra/sandbox/demo.ts';
import { filesIn, type FileSpec, type ImageSpec } from '../../../infra/sandbox/images.ts';
import { commandLine } from '../../../infra/sandbox/shell.ts';
import { CONFIGS_LABEL } from './store/unpack.ts';

export const demo: DemoFactory = async (workspace, registry) => {
  const imageOf = async (version: string) => catalogImage(await filesIn(path.join(EXAMPLES, 'catalog', version)));
  await registry.seed('catalog:latest', await imageOf('v1'));
  await registry.seed('catalog:v2', await imageOf('v2'));
  const address = `127.0.0.1:${await workspace.ports.take('catalogs')}`;
  const base = `http://${address}/catalogs/demo`;

  return {
    manifest: 'cluster-catalog.yaml',
    workflows: ['cluster-catalog/demo', 'cluster-catalog-v1/demo'],
    env: { STEWARD_CATALOG_ADDRESS: address },

    async result() {
      const response = await fetch(`${base}/all.json`);
      const bundles = (await response.text()).match(/(?<=^\{"image":.*"name":")[^"]+/gm);
      return bundles ? `Bundles served: ${bundles.join(' ')}` : undefined;
    },

    tryThis: {
      'Fetch a catalog': [commandLine('curl', '-sS', `${base}/api/v1/metas?schema=olm.bundle`)],
      'Push a new version of it, which the next poll finds within 5 s': [
        commandLine('crane', 'copy', `${registry.host}/catalog:v2`, `${registry.host}/catalog:latest`),
        commandLine('curl', '-sS', `${base}/all.json`),
      ],
    },
  };
};

/** An image with the given files as its catalog. */
export function catalogImage(files: Record<string, FileSpec>, directory = '/configs'): ImageSpec {
  const entries = Object.entries(files).map(([name, file]): [string, FileSpec] => [
    path.join('.', directory, name),
    file,
  ]);
  return { layers: [entries], labels: { [CONFIGS_LABEL]: directory } };
}
