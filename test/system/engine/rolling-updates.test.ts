/** Replicas that differ: in what they manage, in their build, or in what they can reach. */
import { readFileSync, writeFileSync } from 'node:fs';
import { CLEANUP_OWED } from '../../../resources/object.ts';
import { FINALIZER, Widget } from '../../fixtures/widgets/controller.ts';
import { eventually } from '../../support/eventually.ts';
import { Relay } from '../../support/relay.ts';
import { useWidgets } from '../../support/widgets.ts';

const { world, vendor, startWidgets, createWidget } = useWidgets();
const held = { finalizers: [FINALIZER] };
/** No regular comparison comes to the rescue. */
const env = { STEWARD_COMPARE_INTERVAL: '1h' };
const FIXED = 'test/fixtures/widgets/controller-fixed.ts';

afterEach(async () => {
  await world.killStewards();
  for (const { metadata } of await world.api.list(Widget)) {
    await world.handle(Widget, metadata).patch({ metadata: { finalizers: null } });
    await world.api.delete(Widget, metadata).catch(() => {});
    await world
      .managed('widget', Widget, metadata)
      .workflow((handle) => handle.terminate())
      .catch(() => {});
  }
});

const createMany = (stem, count, metadata) =>
  Promise.all(
    Array.from({ length: count }, (_, index) => createWidget(`${stem}-${index}`, { colour: 'red' }, metadata)),
  );
const passesOf = (widgets) => Promise.all(widgets.map(async (one) => (await one.describe()).memo.steward.passes));

test.each([
  ['namespaces', ['--namespaces', 'other'], {}],
  ['observing', ['--observe-only'], {}],
  ['settings', [], { WIDGET_FINISH: 'gloss' }],
])("what an old replica handles in a new one's place is made up for when it exits: %s", async (name, args, oldEnv) => {
  const old = await startWidgets({ args, env: { ...env, ...oldEnv } });
  // Without a controller role of its own, the new dispatcher's every signal goes to the old replica.
  const dispatcher = await startWidgets({ args: ['--roles', 'dispatcher'], env });
  const widgets = await createMany(name, 25, held);
  await eventually(async () => expect(await dispatcher.metric('steward_signals_total')).toBeGreaterThanOrEqual(25));
  for (const widget of widgets) {
    await eventually(async () => expect((await widget.describe()).raw.pendingWorkflowTask).toBeFalsy());
  }

  await startWidgets({ args: ['--roles', 'controller,vendor'], env });
  await old.stop();
  for (const widget of widgets) await widget.reaches({ status: { colour: 'red', finish: 'matt' } });
});

describe('a new build', () => {
  const rounds = (steward) => steward.logs().filter(({ msg }) => msg === 'asked for a pass on this build').length;

  test('gives each object one pass that is not forced, and a restart of it gives none', async () => {
    const old = await startWidgets({ env });
    const widgets = await createMany('faded', 6, held);
    for (const widget of widgets) await widget.settles('Converged', { passes: 1 });
    await old.stop();

    const fixed = await startWidgets({ workflows: FIXED, env });
    for (const widget of widgets) {
      await widget.reaches({ status: { finish: 'matt, fixed' } });
      await widget.settles('Converged', { passes: 2, recent: [{}, { causes: ['new build'] }] });
      expect(vendor.effects(widget.name).map(({ forced }) => forced)).toEqual([false, false]);
    }

    await fixed.stop();
    const restarted = await startWidgets({ workflows: FIXED, env: { STEWARD_COMPARE_INTERVAL: '1s' } });
    for (let round = 0; round < 2; round++) await restarted.compares('widget');
    expect([rounds(restarted), await passesOf(widgets)]).toEqual([0, widgets.map(() => 2)]);
  });

  test('does not hand objects back and forth with the old one, and has them all once that has gone', async () => {
    const old = await startWidgets({ env });
    const widgets = await createMany('contested', 6, held);
    for (const widget of widgets) await widget.settles('Converged', { passes: 1 });

    const fixed = await startWidgets({ workflows: FIXED, env: { STEWARD_COMPARE_INTERVAL: '2s' } });
    // Each workflow is cached by the old replica, which gets the signals and declines them.
    await eventually(() => expect(rounds(fixed)).toBeGreaterThanOrEqual(2));
    expect(Math.max(...(await passesOf(widgets)))).toBeLessThanOrEqual(2);
    expect(rounds(old)).toBe(0);

    await old.stop();
    for (const widget of widgets) await widget.reaches({ status: { finish: 'matt, fixed' } });
    for (const widget of widgets) await widget.settles('Converged', { passes: 2 });
  });
});

describe('an object that leaves the selector', () => {
  const args = ['--selector', 'track=canary'];
  const canary = { labels: { track: 'canary' } };
  const leave = { metadata: { labels: null } };

  test("is still cleaned up when it is deleted, which another installation's is not", async () => {
    const steward = await startWidgets({ args, env: { STEWARD_COMPARE_INTERVAL: '1s' } });
    const [widget, stranger] = [
      await createWidget('leaver', {}, canary),
      await createWidget('stranger', {}, { ...held, annotations: { [CLEANUP_OWED]: 'elsewhere/widget' } }),
    ];
    await widget.settles('Converged');
    await widget.patch(leave);
    await widget.completes();

    await stranger.delete();
    await widget.delete();
    await widget.vanishes();
    await steward.compares('widget');
    expect(vendor.effects('leaver', 'DELETE')).toHaveLength(1);
    expect([stranger.writes(), vendor.attempts('stranger', 'DELETE')]).toEqual([[], []]);
  });

  test('is cleaned up even if it left and was deleted while Steward was down', async () => {
    const steward = await startWidgets({ args, env });
    const widget = await createWidget('hasty', {}, canary);
    await widget.settles('Converged');
    await eventually(async () => expect((await widget.describe()).raw.pendingWorkflowTask).toBeFalsy());
    await steward.stop();
    await widget.patch(leave);
    await widget.delete();
    await steward.start();
    await widget.vanishes();
    expect(vendor.effects('hasty', 'DELETE')).toHaveLength(1);
  });

  test('loses its mark when it comes back', async () => {
    await startWidgets({ args, env });
    const widget = await createWidget('returner', {}, canary);
    await widget.settles('Converged');
    await widget.patch(leave);
    await widget.reaches({ metadata: { annotations: { [CLEANUP_OWED]: 'default/widget' } } });
    await widget.patch({ metadata: canary });
    await eventually(async () => expect((await widget.get()).metadata.annotations).toBeUndefined());
  });
});

test.each(['cut', 'hang'])(
  'a replica whose link to the API server is %s takes no workflow for an orphan',
  async (fault) => {
    const { kubernetes, workspace } = world.stack;
    const relay = await new Relay().listen(workspace.ports.taken['kube-apiserver']);
    const KUBECONFIG = workspace.path(`pki/${fault}.kubeconfig`);
    const config = readFileSync(kubernetes.stewardKubeconfig, 'utf8');
    writeFileSync(KUBECONFIG, config.replace(kubernetes.api.connection.server, `https://${relay.address}`));
    const often = { STEWARD_COMPARE_INTERVAL: '1s' };
    const healthy = await startWidgets({ env: often });
    const isolated = await startWidgets({ args: ['--roles', 'dispatcher'], env: { ...often, KUBECONFIG } });
    await isolated.compares('widget');

    relay[fault]();
    const widget = await createWidget(`unseen-${fault}`, { sleep: 3_600_000 }, held);
    await eventually(async () => expect((await widget.describe()).memo.steward.phase).toBe('Reconciling'));
    for (let round = 0; round < 2; round++) await healthy.compares('widget');
    expect(await widget.status()).toMatchObject({ phase: 'Reconciling', passes: 0 });
    expect(await widget.payloads()).not.toContain('no object to manage');
    relay.close();
  },
);
