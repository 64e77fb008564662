import { FINALIZER } from '../../fixtures/widgets/controller.ts';
import { eventually } from '../../support/eventually.ts';
import { untilCancelIsHeard, useWidgets } from '../../support/widgets.ts';

const { world, vendor, startWidgets, createWidget } = useWidgets();
const held = { finalizers: [FINALIZER] };
afterEach(() => world.killStewards());

test('a poll and a backoff keep their deadlines across kill -9', async () => {
  const steward = await startWidgets();
  vendor.strike('failing', { reply: { status: 429, headers: { 'retry-after': '3600' } } });
  const widgets = [await createWidget('idle', { poll: 3_600_000 }, held), await createWidget('failing', {}, held)];
  const before = [await widgets[0].settles('Converged'), await widgets[1].settles('Retrying')];
  const soon = await createWidget('soon', { poll: 4000 }, held);
  const { nextPassAt } = await soon.settles('Converged');

  await steward.kill();
  await steward.start();

  await eventually(() => expect(vendor.effects('soon').length).toBeGreaterThan(1));
  expect(vendor.effects('soon')[1].at).toBeGreaterThanOrEqual(Date.parse(nextPassAt));
  expect(await Promise.all(widgets.map((widget) => widget.status()))).toEqual(before);
  await soon.delete();
  await soon.vanishes();
});

test('a step whose worker died is run again by the next one', async () => {
  const steward = await startWidgets();
  vendor.hold('orphaned');
  const widget = await createWidget('orphaned', { colour: 'red' });
  await eventually(() => expect(vendor.attempts('orphaned')).toHaveLength(1));
  await steward.kill();
  await steward.start();
  await widget.reaches({ status: { colour: 'red' } });
});

test('SIGTERM lets a step under way finish, and is not ready meanwhile', async () => {
  const steward = await startWidgets();
  const release = vendor.hold('drained');
  const widget = await createWidget('drained', { colour: 'red' }, held);
  await eventually(() => expect(vendor.attempts('drained')).toHaveLength(1));

  const stopped = steward.stop();
  await eventually(async () => expect(await steward.fetch('/readyz')).toEqual({ status: 503, text: 'draining\n' }));
  release();
  expect(await stopped).toBe(0);
  expect(steward.logs().at(-1).msg).toBe('stopped');
  expect((await widget.history()).filter((event) => event.activityTaskCompletedEventAttributes)).toHaveLength(1);
});

test('SIGTERM cuts off a write that hangs after an edit, so the drain still ends in time', async () => {
  const steward = await startWidgets({ env: { STEWARD_DRAIN_TIMEOUT: '8s' } });
  vendor.hold('lingering');
  const widget = await createWidget('lingering', { colour: 'handed-over' }, held);
  await eventually(() => expect(vendor.attempts('lingering')).toHaveLength(1));
  await widget.patch({ spec: { colour: 'blue' } });
  await untilCancelIsHeard(widget);

  expect(await steward.stop()).toBe(0);
  expect(steward.logs().at(-1).msg).toBe('stopped');
  await steward.start();
  await widget.reaches({ status: { colour: 'blue' } });
});

test('an edit stops a write that has started but has sent nothing yet', async () => {
  await startWidgets();
  const { promise: hold, resolve: release } = Promise.withResolvers();
  vendor.strike('login', { method: 'POST', hold });
  const widget = await createWidget('unsent', { colour: 'after-login' }, held);
  await eventually(() => expect(vendor.attempts('login', 'POST')).toHaveLength(1));
  await widget.patch({ spec: { colour: 'blue' } });
  await untilCancelIsHeard(widget);

  release();
  await widget.reaches({ status: { colour: 'blue' } });
  expect(vendor.attempts('unsent')).toHaveLength(1);
  expect(await widget.events()).toEqual([]);
});

test('an object recreated under its name starts clean, in the workflow that it inherits', async () => {
  const steward = await startWidgets();
  vendor.strike('phoenix', { reply: { status: 429, headers: { 'retry-after': '3600' } }, times: 2 });
  const old = await createWidget('phoenix', { colour: 'red' }, held);
  await old.settles('Retrying');
  await old.force();
  await steward.stop();

  await old.patch({ metadata: { finalizers: null } });
  await old.delete();
  const widget = await createWidget('phoenix', { colour: 'blue' }, held);
  await steward.start();
  await widget.settles('Converged', { passes: 1, failures: 0, recent: [{ causes: ['found behind its object'] }] });
  expect(vendor.effects('phoenix')).toMatchObject([{ colour: 'blue', forced: false }]);
});

test('a changed setting reaches every object', async () => {
  const steward = await startWidgets();
  const widget = await createWidget('shiny');
  await widget.reaches({ status: { finish: 'matt' } });
  await steward.stop();
  await startWidgets({ env: { WIDGET_FINISH: 'gloss' } });
  await widget.reaches({ status: { finish: 'gloss' } });
});

test('a step that no worker picks up fails, and names the role', async () => {
  await startWidgets({ args: ['--roles', 'dispatcher,controller'] });
  const widget = await createWidget('lonely', { colour: 'red' });
  const message =
    '"order lonely" was not picked up within 5s: the vendor role has no worker, or its queue is backed up';
  await eventually(async () => expect(await widget.events()).toMatchObject([{ message }]));

  await startWidgets({ args: ['--roles', 'vendor'], env: { KUBECONFIG: '/nowhere' } });
  await widget.reaches({ status: { colour: 'red' } });
});

test('a run that other code cannot replay is replaced by one with a forced pass, on upgrade and on rollback', async () => {
  let steward = await startWidgets();
  const widget = await createWidget('veteran', { colour: 'red' }, held);
  await widget.settles('Converged');

  for (const [release, colour] of [
    ['controller-next', 'blue'],
    ['controller', 'green'],
  ]) {
    // The way back starts from a run that continued as new, which must have kept the retry policy.
    if (colour === 'green') {
      const first = (await widget.describe()).runId;
      while ((await widget.describe()).runId === first) await widget.force();
      await widget.force();
    }
    const { runId } = await widget.describe();
    await steward.stop();
    steward = await startWidgets({ workflows: `test/fixtures/widgets/${release}.ts` });
    await widget.patch({ spec: { colour } });
    await widget.reaches({ status: { colour } });

    const { recent } = await widget.settles('Converged');
    expect(recent.at(-1).causes).toContain('forced: the previous run failed');
    expect((await widget.workflow((handle) => handle.describe(), runId)).status.name).toBe('FAILED');
    expect(vendor.effects('veteran').at(-1)).toMatchObject({ colour, forced: true });
  }
});

test('a new run starts only to show a problem that lasts, and to stop showing it', async () => {
  await startWidgets();
  const runsOf = async (widget) =>
    (await widget.wholeHistory()).filter((event) => event.workflowExecutionStartedEventAttributes).length;
  const shows = (widget, notice) => eventually(async () => expect(await widget.notice()).toMatchObject(notice));
  const recover = vendor.strike('undeletable', { method: 'DELETE', reply: { status: 503 } });
  const healthy = await createWidget('healthy', {}, held);
  const undeletable = await createWidget('undeletable', {}, held);
  const blocked = await createWidget('unpainted', { outcome: 'blocked' });
  // Its passes follow each other more quickly than a notice is due.
  const waiting = await createWidget('drying', { outcome: 'waiting', delay: 1000 });
  await undeletable.settles('Converged');
  await undeletable.delete();

  await shows(waiting, { problem: 'Waiting: Drying', thenRun: 'widgets reconcile widget/default/drying' });
  await shows(undeletable, { problem: 'Deleting, cleanup is failing: PassFailed', message: 'the vendor answered 503' });
  await shows(blocked, { problem: 'Blocked: NoPaint' });
  expect((await blocked.force()).recent[0].causes).toEqual(['created']);
  const timers = (await blocked.history()).filter((event) => event.timerStartedEventAttributes);
  expect(timers.map(({ userMetadata }) => String(userMetadata.summary.data))).toEqual(['"recheck"', '"recheck"']);
  expect([await runsOf(healthy), await runsOf(blocked)]).toEqual([1, 2]);

  recover();
  await undeletable.workflow((handle) => handle.signal('reconcile'));
  await Promise.all([blocked.delete(), waiting.delete()]);
  for (const widget of [undeletable, blocked, waiting]) {
    await widget.completes();
    expect(await widget.notice()).toBeUndefined();
    expect((await widget.describe()).memo.steward.phase).not.toMatch(/Blocked|Waiting/);
  }
});

test('a task that ends a run holds no write, because a signal makes Temporal discard such a task', async () => {
  await startWidgets();
  const widget = await createWidget('mended', { outcome: 'blocked' }, held);
  await eventually(async () => expect(await widget.notice()).toBeDefined());
  await widget.patch({ spec: { outcome: null, colour: 'red' } });
  await eventually(async () => expect(await widget.notice()).toBeUndefined());
  await widget.delete();
  await widget.completes();

  let steps = [];
  const lastSteps = [];
  for (const event of await widget.wholeHistory()) {
    const marker = event.markerRecordedEventAttributes?.details.data.payloads[0].data;
    if (event.workflowTaskCompletedEventAttributes) steps = [];
    if (marker) steps.push(JSON.parse(Buffer.from(marker)).activity_type);
    if (event.workflowExecutionContinuedAsNewEventAttributes ?? event.workflowExecutionCompletedEventAttributes)
      lastSteps.push(steps.filter((type) => !type.startsWith('cluster.open')));
  }
  expect(lastSteps).toEqual([[], [], []]);
});

test('replicas never run two passes of one object at once', async () => {
  await Promise.all([startWidgets(), startWidgets()]);
  const release = vendor.hold('contested');
  const widget = await createWidget('contested', { colour: 'red' }, held);
  await eventually(() => expect(vendor.attempts('contested')).toHaveLength(1));
  await widget.patch({ spec: { colour: 'blue' } });
  await widget.workflow((handle) => handle.signal('reconcile'));
  await eventually(async () => expect(await widget.payloads()).toContain('"causes":["changed"]'));
  expect(await widget.status()).toMatchObject({ phase: 'Reconciling', passes: 0 });
  expect(vendor.attempts('contested')).toHaveLength(1);

  release();
  await widget.reaches({ status: { colour: 'blue' } });
});
