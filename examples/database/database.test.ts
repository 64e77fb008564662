import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Secret } from 'kube-steward/kinds';
import { eventually, startStack, sweep } from 'kube-steward/testing';
import { Database, database } from './controller.ts';
import { startCloud } from './fake-cloud.js';

const cloud = await startCloud({ delay: 200 });
cloud.server.unref();
await using stack = await startStack({
  program: import.meta.resolve('./main.ts'),
  env: async (starting) => ({ CLOUD_API: await starting.tap(cloud.url), CLOUD_CHECK_INTERVAL: '200ms' }),
});

const apply = (name, sizeGb) => stack.apply(database, { metadata: { name }, spec: { sizeGb } });
const instancesOf = (name, collection) =>
  cloud.instances.filter((one) => one.collection === collection && one.name.includes(name));

await test('a database is created, resized with approval, and snapshotted before it is deleted', async () => {
  const orders = await apply('orders', 10);
  await orders.reaches({ status: { sizeGb: 10 } });
  const [instance] = instancesOf('orders', 'databases');
  const secret = stack.handle(Secret, { name: 'orders' });
  await secret.reaches({ data: { host: btoa(`${instance.id}.sql.example.com`), password: btoa(instance.password) } });

  const { password } = instance;
  await secret.patch({ data: { password: null } });
  await eventually(() => assert.notEqual(instance.password, password));

  await orders.patch({ spec: { sizeGb: 20 } });
  await orders.settles('Waiting', { reason: 'AwaitingApproval' });
  assert.equal(instance.sizeGb, 10);
  assert.match(await orders.approve(), /from 10 to 20 GB/);
  await orders.reaches({ status: { sizeGb: 20 } });

  await orders.delete();
  await orders.vanishes();
  assert.deepEqual(instancesOf('orders', 'databases'), [{ ...instance, deleted: true }]);
  assert.equal(instancesOf('orders', 'snapshots').length, 1);
});

await test('no fault at any write makes a second database or snapshot', async (context) => {
  const scenario = (name) => ({
    approves: true,
    apply: (sizeGb) => apply(name, sizeGb),
    state: async () => ({
      actual: instancesOf(name, 'databases').flatMap(({ deleted, sizeGb }) => (deleted ? [] : sizeGb)),
      shown: (await stack.handle(Database, { name }).get())?.status?.sizeGb,
    }),
    reached: ({ actual, shown }, sizeGb) => actual[0] === sizeGb && shown === sizeGb,
  });
  const report = await sweep(stack, scenario, { sample: Number(process.env.SWEEP_SAMPLE ?? Infinity) });
  context.diagnostic(`${report.tried} faults were injected, and ${report.missed} were missed`);
  assert.ok(report.writes.includes('create: POST /databases') && report.writes.includes('delete: POST /snapshots'));
  assert.equal(report.unknown, undefined);
});
