/** Unpacks one catalog in a process of its own, for tests that kill it or starve it: `DATA_DIR REFERENCE`. */
import { RegistryClient } from '../../activities/registry/client.ts';
import { parseReference } from '../../activities/registry/reference.ts';
import { CatalogStore } from '../../controllers/catalogd/node/store/store.ts';

const [dataDir, reference] = process.argv.slice(2);
const { signal } = new AbortController();
const registry = new RegistryClient();
const store = new CatalogStore({ dataDir, registry });
const source = { reference: parseReference(reference) };

try {
  console.log(JSON.stringify(await store.ensure(source, await registry.resolve(source, signal), signal)));
} catch (error) {
  console.log(JSON.stringify({ name: error.name, message: error.message, lasting: error.lasting }));
}
await store.close();
await registry.close();
