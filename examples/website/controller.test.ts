// These tests run passes on a cluster that is in memory, so they take milliseconds.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ConfigMap, Deployment } from 'kube-steward/kinds';
import { runPass } from 'kube-steward/testing';
import { website } from './controller.ts';

const hello = { metadata: { name: 'hello' }, spec: { message: 'Hello' } };

await test('a Website gets a page and a Deployment', async () => {
  const result = await runPass(website, hello);
  assert.deepEqual(result.outcome, { type: 'converged' });
  assert.deepEqual(result.get(ConfigMap, 'hello')?.data, { 'index.html': 'Hello' });
  assert.equal(result.get(Deployment, 'hello')?.spec.replicas, 1);
});

await test('a second pass writes nothing', async () => {
  const first = await runPass(website, hello);
  assert.deepEqual((await first.next()).writes, []);
});

await test('a new message reaches the page as text', async () => {
  const first = await runPass(website, hello);
  const second = await first.next({ patch: { spec: { message: '1 < 2' } } });
  assert.deepEqual(second.get(ConfigMap, 'hello')?.data, { 'index.html': '1 &#60; 2' });
});
