// This test runs the program on a real API server and Temporal, which its first run downloads. No pod runs there.
import { test } from 'node:test';
import { ConfigMap } from 'kube-steward/kinds';
import { startStack } from 'kube-steward/testing';
import { website } from './controller.ts';

await test('a page is restored when someone changes it, and deleted with its Website', async (t) => {
  const stack = await startStack({ program: import.meta.resolve('./main.ts') });
  t.after(() => stack.stop());

  const site = await stack.apply(website, { metadata: { name: 'hello' }, spec: { message: 'Hello', replicas: 1 } });
  await site.settles('Converged');

  const page = stack.handle(ConfigMap, { name: 'hello' });
  await page.patch({ data: { 'index.html': 'Defaced' } });
  await page.reaches({ data: { 'index.html': 'Hello' } });

  await site.delete();
  await page.vanishes();
});
