import { countWorkflows } from '../../../cli/client/listing.ts';
import { steward } from '../../../controllers/index.ts';

// The test server has a SQL store, on which the two spellings mean the same, so only the text can be checked.
test('a count of other namespaces leaves out cluster-scoped resources on Elasticsearch too', async () => {
  const queries = [];
  const client = { workflow: { count: async (query) => void queries.push(query) } };
  const session = { program: steward, askTemporal: (action) => action(client) };
  await countWorkflows(session, { controllers: steward.controllers, namespace: 'shop', outside: true });
  expect(queries).toEqual([expect.stringContaining('StewardNamespace IS NOT NULL AND StewardNamespace != "shop"')]);
});
