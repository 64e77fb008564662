/**
 * A user's program beside Steward, each role in a process of its own. The program has the RBAC that its `manifests`
 * prints, and Steward that of the chart for `change-policy` alone. The later tests stop processes.
 */
import { cpSync } from 'node:fs';
import path from 'node:path';
import { RECORD } from '../../../../resources/change-policy/annotations.ts';
import { MINUTE } from '../../../../resources/duration.ts';
import { APPS, createApp, deployApps, refusalsOf, startPods } from '../../../support/apps.ts';
import { NAMESPACE, render } from '../../../support/chart.ts';
import { eventually } from '../../../support/eventually.ts';
import { bundleOf, ROOT } from '../../../support/program.ts';
import { createProject } from '../../../support/project.ts';
import { createPolicy, isHeld, wave } from '../../../support/rollouts.ts';
import { useWorld } from '../../../support/world.ts';

const world = useWorld();
let steward, program;

beforeAll(async () => {
  const { dir } = createProject();
  cpSync(APPS, dir, { recursive: true });
  const chart = await render({ controllers: ['change-policy'], temporal: { address: world.stack.temporal.address } });
  await world.namespace(NAMESPACE);
  await world.kubectl(['apply', '-f', '-'], { apiVersion: 'v1', kind: 'List', items: chart() });
  const env = { STEWARD_WORKFLOW_BUNDLE: await bundleOf() };
  steward = await startPods(world, path.join(ROOT, 'cli/main.ts'), chart(), env);
  program = await deployApps(world, dir);
}, 3 * MINUTE);

const policyOver = (namespace, rules, options) =>
  createPolicy(world, namespace, { controller: 'app', selector: { namespaces: [namespace] }, ...rules }, options);
const approved = { waves: [{ name: 'all', approval: true }] };

test('a policy takes the apps of its namespace through the waves, and leaves the others alone', async () => {
  const [shop, other] = [await world.namespace(), await world.namespace()];
  const apps = [
    [shop, 'canary'],
    [shop, 'main'],
    [other, 'main'],
  ];
  const [canary, main, outsider] = await Promise.all(
    apps.map(([namespace, track]) => createApp(world, namespace, track, { track })),
  );
  const policy = await policyOver(shop, { waves: [wave('canary'), wave('main', { approval: true })] });
  await policy.is('Idle', { members: { program: 'apps', resource: 'apps' }, waves: [{ total: 1 }, { total: 1 }] });

  for (const app of [canary, main, outsider]) await app.want('v2');
  await Promise.all([canary.runs('v2'), outsider.runs('v2')]);
  await isHeld(main, `ChangePolicy ${shop} holds the change v1 → v2, which waits for an approval of the wave main`);
  await main.runs('v1');

  expect(await policy.approveWave()).toMatchObject({ wave: 'main', changes: [{ from: 'v1', to: 'v2' }] });
  await main.runs('v2');
  await policy.is('Idle');
  expect((await outsider.get()).metadata.annotations).toBeUndefined();
  await policy.delete();
  await policy.completes();
});

test(
  'while the program is down the policy says so, and it goes on when the program is back',
  async () => {
    const namespace = await world.namespace();
    const app = await createApp(world, namespace, 'web');
    const policy = await policyOver(namespace, approved);
    await app.want('v2');
    await policy.is('AwaitingApproval');

    await program.controller.daemon.stop();
    await policy.approveWave();
    const message = expect.stringContaining('the controller role of apps has no worker');
    await eventually(async () => {
      expect((await policy.get()).status.conditions).toContainEqual(expect.objectContaining({ message }));
    }, 2 * MINUTE);

    await program.controller.daemon.start();
    await app.runs('v2');
    await policy.is('Idle');
  },
  4 * MINUTE,
);

test('while change-policy is not running a change waits and says why, and deleting the policy releases it', async () => {
  const namespace = await world.namespace();
  const app = await createApp(world, namespace, 'web');
  await Promise.all(Object.values(steward).map(({ daemon }) => daemon.stop()));
  const policy = await policyOver(namespace, {}, { wait: false });

  await app.want('v2');
  await isHeld(app, 'waits for the controller change-policy, which is not running');
  await app.runs('v1');
  const metrics = await (await fetch(`http://127.0.0.1:${program.controller.ports.http}/metrics`)).text();
  expect(metrics).toMatch(/^steward_rollout_undecided_total\{controller="app"\} [1-9]/m);

  await policy.delete();
  await app.runs('v2');
  await eventually(async () => expect(Object.keys((await app.get()).metadata.annotations ?? {})).not.toContain(RECORD));
});

test('the API server has refused neither program anything', () => {
  expect(refusalsOf([steward, program].flatMap(Object.values))).toEqual([]);
});
