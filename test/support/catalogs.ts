import { existsSync, readdirSync, rmSync } from 'node:fs';
import path from 'node:path';
import { catalogImage } from '../../controllers/catalogd/node/demo.ts';
import { v1 } from '../../controllers/catalogd/v1.ts';
import { v1alpha1 } from '../../controllers/catalogd/v1alpha1.ts';
import { startRegistry } from '../../infra/sandbox/stack/registry.ts';
import { get } from './http-get.ts';
import { RegistryProxy } from './registry-proxy.ts';

export const CONTROLLERS = ['--controllers', 'cluster-catalog,cluster-catalog-v1'];

/** A real registry for the tests of one file. Gives a function that makes a repository in it. */
export function useRepositories(world) {
  const proxies = [];
  let registry;
  beforeAll(async () => (registry = await startRegistry(world.stack.workspace)));
  afterAll(() => Promise.all(proxies.map((proxy) => proxy.close())));

  /** Each has a proxy of its own, whose faults and requests are that test's alone. */
  return async (name, tls) => {
    const proxy = await new RegistryProxy(registry.host).listen(tls);
    proxies.push(proxy);
    return {
      proxy,
      ref: `${proxy.host}/${name}:latest`,
      /** Moves the tag. No two repositories share a digest, since the store would share its content. */
      async push(version, text = `{"name":"${version}","package":"${name}"}\n`) {
        const digest = await registry.crane.push(`${registry.host}/${name}:latest`, catalogImage({ 'all.json': text }));
        return { text, digest, image: `${proxy.host}/${name}@${digest}` };
      },
    };
  };
}

export function catalogHandle(world, dialect, name) {
  const route = `/catalogs/${name}/${dialect === v1 ? 'api/v1/all' : 'all.json'}`;
  return Object.assign(world.managed(dialect.controller, dialect.kind, { name }), {
    from: (replica, headers) => get(`http://${replica.daemon.spec.env.STEWARD_CATALOG_ADDRESS}${route}`, { headers }),
    setImage(image) {
      return this.patch({ spec: { source: { image } } });
    },
    /** Waits until the status names this push. */
    shows({ image }) {
      return this.reaches({
        status: { resolvedSource: { image: dialect === v1 ? { ref: image } : { resolvedRef: image } } },
      });
    },
    /** Waits for a condition, and gives the object. */
    has(type, status, reason, message = expect.any(String)) {
      const condition = expect.objectContaining({ type, status, reason, message });
      return this.reaches({ status: { conditions: expect.arrayContaining([condition]) } });
    },
  });
}

export async function createCatalog(world, dialect, name, image, metadata) {
  const spec = image && { source: { type: dialect === v1alpha1 ? 'image' : 'Image', image } };
  await world.api.create(dialect.kind, { metadata: { name, ...metadata }, spec });
  return catalogHandle(world, dialect, name);
}

export const storeOf = (replica) => path.join(replica.daemon.spec.env.STEWARD_DATA_DIR, 'catalogs');

/** The names in a replica's store. */
export const storedContentOf = (replica) => (existsSync(storeOf(replica)) ? readdirSync(storeOf(replica)) : []);

const folderOf = (replica, { digest }) => storedContentOf(replica).find((name) => name.endsWith(digest.split(':')[1]));

export const holds = (replica, push) => folderOf(replica, push) !== undefined;

export const lose = (replica, push) =>
  rmSync(path.join(storeOf(replica), folderOf(replica, push)), { recursive: true });
