import { REQUESTED_AT, SUSPEND } from '../../../resources/object.ts';
import { FINALIZER, Palette } from '../../fixtures/widgets/controller.ts';
import { eventually } from '../../support/eventually.ts';
import { untilCancelIsHeard, useWidgets } from '../../support/widgets.ts';

const { world, vendor, startWidgets, createWidget } = useWidgets();
const UNAVAILABLE = { reply: { status: 503 } };
const AN_HOUR = { reply: { status: 429, headers: { 'retry-after': '3600' } } };

let steward;
beforeAll(async () => {
  steward = await startWidgets();
});

/** From the start of the last pass to the next. */
const minutesApart = ({ nextPassAt, recent }) =>
  Math.round((Date.parse(nextPassAt) - Date.parse(recent.at(-1).startedAt)) / 60_000);
const isCalled = (name, method) => eventually(() => expect(vendor.attempts(name, method)).not.toEqual([]));

describe('outcomes', () => {
  test('a converged object sleeps with no pass scheduled, and says so in its status', async () => {
    const widget = await createWidget('plain', { colour: 'red' });
    await widget.reaches({ status: { colour: 'red' } });
    const status = await widget.force();
    expect(status).toEqual({
      phase: 'Converged',
      passes: status.recent.length,
      failures: 0,
      recent: expect.any(Array),
    });
    expect(status.recent[0]).toEqual({ startedAt: expect.any(String), causes: ['created'], outcome: 'converged' });
    expect(await widget.events()).toEqual([]);
  });

  test('a waiting object is looked at again after its delay, with no Event', async () => {
    const widget = await createWidget('wet', { outcome: 'waiting', delay: 300 });
    await widget.settles('Waiting', { reason: 'Drying', message: 'the paint is wet' });
    await eventually(async () => expect((await widget.status()).recent.at(-1).causes).toEqual(['recheck']));
    expect(await widget.events()).toEqual([]);
    await widget.delete();
  });

  test('a blocked object gets one Warning Event, which is counted when it repeats', async () => {
    const widget = await createWidget('dry', { outcome: 'blocked' });
    await widget.settles('Blocked', { reason: 'NoPaint', message: 'buy some paint', failures: 0 });
    const status = await widget.force();
    const { uid } = (await widget.get()).metadata;
    expect(await widget.events()).toMatchObject([
      { type: 'Warning', reason: 'NoPaint', message: 'buy some paint', count: status.passes, involvedObject: { uid } },
    ]);
    expect(minutesApart(status)).toBe(10);
  });

  test('a pass that throws is retried at growing intervals, and recovers by itself', async () => {
    vendor.strike('flaky', { ...UNAVAILABLE, times: 3 });
    const widget = await createWidget('flaky', { colour: 'red' }, { finalizers: [FINALIZER] });
    const { recent } = await widget.settles('Converged', { failures: 0 });
    expect(recent).toMatchObject([
      { outcome: 'failed', causes: ['created'] },
      { outcome: 'failed', causes: ['retry 1'] },
      { outcome: 'failed', causes: ['retry 2'] },
      { outcome: 'converged', causes: ['retry 3'] },
    ]);
    expect(Date.parse(recent[3].startedAt) - Date.parse(recent[2].startedAt)).toBeGreaterThan(750);
    expect(await widget.events()).toMatchObject([
      { type: 'Warning', reason: 'PassFailed', message: 'the vendor answered 503', count: 3 },
    ]);
  });

  test('an error that names a delay is retried after it, unless a change cuts the wait short', async () => {
    const restore = vendor.strike('throttled', AN_HOUR);
    const widget = await createWidget('throttled', { colour: 'red' });
    expect(minutesApart(await widget.settles('Retrying'))).toBe(60);
    restore();
    await widget.patch({ spec: { colour: 'blue' } });
    await widget.reaches({ status: { colour: 'blue' } });
  });

  test.each([
    ['throws', 'a bug in reconcile'],
    ['breaks-the-dispatcher', 'a bug in cares'],
  ])("a bug in a controller's code (%s) fails that object's pass and nothing else", async (outcome, message) => {
    const widget = await createWidget(outcome, { outcome });
    await widget.settles('Retrying', { message });
    expect(await widget.events()).toMatchObject([{ message }]);
    const stack = expect.stringMatching(new RegExp(`${message}\\n.*widgets/controller.ts:\\d+`));
    await eventually(() =>
      expect(steward.logs()).toContainEqual(expect.objectContaining({ resource: widget.id, stack })),
    );
    await widget.patch({ spec: { outcome: null, colour: 'red' } });
    await widget.reaches({ status: { colour: 'red' } });
  });

  test('a malformed object blocks, with an Event that names the field', async () => {
    const widget = await createWidget('malformed', { colour: 7 });
    await widget.settles('Blocked', { reason: 'Malformed' });
    expect(await widget.events()).toMatchObject([
      { message: 'Widget default/malformed is malformed: spec.colour: expected string, received number' },
    ]);
    await widget.patch({ spec: { colour: 'red' } });
    await widget.settles('Converged');
  });
});

describe('what people see', () => {
  test('workflows can be listed by phase and namespace', async () => {
    const namespace = await world.namespace();
    const stuck = await createWidget('stuck', { outcome: 'blocked' }, { namespace });
    await createWidget('fine', {}, { namespace });
    const list = (phase) =>
      world.temporal(async (client) => {
        const query = `StewardPhase = "${phase}" AND StewardNamespace = "${namespace}"`;
        return (await Array.fromAsync(client.workflow.list({ query }))).map(({ workflowId }) => workflowId);
      });
    await eventually(async () => expect(await list('Blocked')).toEqual([stuck.id]));
    await eventually(async () => expect(await list('Converged')).toEqual([`widget/${namespace}/fine`]));
  });

  test('a slow pass shows as Reconciling, in the query and the search attribute', async () => {
    const widget = await createWidget('slow', { colour: 'red' }, { finalizers: [FINALIZER] });
    await widget.reaches({ status: { colour: 'red' } });
    // A workflow starts as Reconciling, and is still so just after its first pass has written the status.
    await widget.settles('Converged', { passes: 1 });
    await widget.patch({ spec: { sleep: 600_000 } });
    await eventually(async () =>
      expect((await widget.describe()).searchAttributes.StewardPhase).toEqual(['Reconciling']),
    );
    expect(await widget.status()).toMatchObject({ phase: 'Reconciling' });
  });

  test('each pass is logged as JSON that names the resource', async () => {
    await (await createWidget('logged', { outcome: 'blocked' })).settles('Blocked');
    const line = { level: 'warn', resource: 'widget/default/logged', msg: 'pass blocked', reason: 'NoPaint' };
    await eventually(() => expect(steward.logs()).toContainEqual(expect.objectContaining(line)));
  });

  test('an object with the longest possible name has a workflow and Events', async () => {
    const widget = await createWidget('w'.repeat(253), { outcome: 'blocked' });
    await widget.settles('Blocked');
    expect(widget.id).toHaveLength(255);
    expect(await widget.events()).toHaveLength(1);
  });
});

describe('polls', () => {
  test('an unchanged poll is one timer and one outside call, and writes nothing', async () => {
    const widget = await createWidget('polled', { colour: 'red', poll: 300 });
    const polls = async () => (await widget.status()).recent.filter(({ causes }) => causes.join() === 'poll').length;
    await eventually(async () => expect(await polls()).toBeGreaterThanOrEqual(4));
    expect(widget.writes().map(({ objectRef }) => objectRef.subresource)).toEqual([undefined, 'status']);

    const history = await widget.history((await widget.describe()).raw.workflowExecutionInfo.firstRunId);
    const fired = history.flatMap((event, index) => (event.timerFiredEventAttributes ? index : []));
    const count = (type) =>
      history.slice(fired.at(-2), fired.at(-1)).filter((event) => event[`${type}EventAttributes`]).length;
    expect(['timerStarted', 'activityTaskScheduled', 'upsertWorkflowSearchAttributes'].map(count)).toEqual([1, 1, 0]);
    await widget.delete();
  });

  test('a blocked object is tried again at its poll', async () => {
    const widget = await createWidget('impatient', { outcome: 'blocked', poll: 300 });
    await eventually(async () => expect((await widget.status()).recent.at(-1).causes).toEqual(['recheck']));
    await widget.delete();
  });

  test.each([
    ['poll', 'Converged', {}],
    ['backoff', 'Retrying', AN_HOUR],
  ])('a %s keeps its deadline, and the status its past, across continue-as-new', async (name, phase, fault) => {
    vendor.strike(name, fault);
    const widget = await createWidget(name, { poll: 3_600_000 }, { finalizers: [FINALIZER] });
    const before = await widget.settles(phase);
    const { runId, memo } = await widget.describe();

    const echo = {
      causes: ['changed'],
      object: { uid: memo.steward.uid, deleting: false, revision: memo.steward.revision },
    };
    await eventually(async () => {
      for (let i = 0; i < 10; i++) await widget.workflow((handle) => handle.signal('changed', echo));
      expect((await widget.describe()).runId).not.toBe(runId);
    });

    expect(await widget.status()).toEqual(before);
    const timer = (await widget.history()).find((event) => event.timerStartedEventAttributes);
    const firesAt =
      Number(timer.eventTime.seconds) + Number(timer.timerStartedEventAttributes.startToFireTimeout.seconds);
    expect(Math.abs(firesAt - Date.parse(before.nextPassAt) / 1000)).toBeLessThan(5);
  });
});

describe('forced passes', () => {
  test('the signal needs no argument, and a forced pass over a converged object writes nothing', async () => {
    const widget = await createWidget('forced', { colour: 'red' });
    await widget.reaches({ status: { colour: 'red' } });
    await widget.force();
    const writes = widget.writes().length;
    await widget.workflow((handle) => handle.signal('reconcile'));
    await eventually(async () => expect((await widget.status()).recent.at(-1).causes).toContain('forced'));
    expect(vendor.effects('forced').at(0).forced).toBe(false);
    expect(vendor.effects('forced').at(-1).forced).toBe(true);
    expect(widget.writes()).toHaveLength(writes);
  });

  test('each new value of the annotation forces one pass', async () => {
    const widget = await createWidget('annotated', { colour: 'red' });
    await widget.settles('Converged');
    const forced = () => vendor.effects('annotated').filter((order) => order.forced);
    for (const count of [1, 2]) {
      await widget.annotate({ [REQUESTED_AT]: `time ${count}` });
      await eventually(() => expect(forced()).toHaveLength(count));
      await widget.settles('Converged');
    }
    await widget.patch({ spec: { colour: 'blue' } });
    await widget.reaches({ status: { colour: 'blue' } });
    expect(forced()).toHaveLength(2);
  });

  test('forced holds until a pass ends without throwing', async () => {
    const widget = await createWidget('stubborn', { colour: 'red' }, { finalizers: [FINALIZER] });
    await widget.settles('Converged');
    vendor.strike('stubborn', { ...UNAVAILABLE, times: 2 });
    await widget.workflow((handle) => handle.signal('reconcile'));
    await widget.settles('Converged', { passes: 4 });
    await widget.patch({ spec: { colour: 'blue' } });
    await widget.reaches({ status: { colour: 'blue' } });
    expect(vendor.effects('stubborn').map(({ forced }) => forced)).toEqual([false, true, false]);
  });
});

test("the dispatcher's signal, sent by a person with nothing or nonsense in it, only brings a pass", async () => {
  const widget = await createWidget('poked', { colour: 'red' });
  await widget.settles('Converged');
  for (const args of [[], ['why'], [null], [{ causes: 1 }], [{ causes: [], object: {} }]]) {
    await widget.workflow((handle) => handle.signal('changed', ...args));
  }
  await widget.patch({ spec: { colour: 'blue' } });
  await widget.reaches({ status: { colour: 'blue' } });
});

describe('suspension', () => {
  test('a suspended object gets no pass, not even a forced one, until it is resumed', async () => {
    const widget = await createWidget('paused', { colour: 'red', poll: 3_600_000 }, { finalizers: [FINALIZER] });
    await widget.settles('Converged');
    await widget.patch({ metadata: { annotations: { [SUSPEND]: 'an incident' } }, spec: { colour: 'blue' } });
    await widget.settles('Suspended', { message: 'an incident' });
    await widget.workflow((handle) => handle.signal('reconcile'));
    await widget.annotate({ [SUSPEND]: '' });
    const status = await widget.settles('Suspended', { message: '', passes: 1 });
    expect(status.nextPassAt).toBeUndefined();

    await widget.annotate({ [SUSPEND]: null });
    await widget.reaches({ status: { colour: 'blue' } });
    expect(vendor.effects('paused')).toMatchObject([{ colour: 'red' }, { colour: 'blue', forced: true }]);
  });

  test('cleanup runs while suspended', async () => {
    const widget = await createWidget('retired');
    await widget.settles('Converged');
    await widget.annotate({ [SUSPEND]: 'for good' });
    await widget.settles('Suspended');
    await widget.delete();
    await widget.vanishes();
    expect(vendor.effects('retired', 'DELETE')).toHaveLength(1);
  });
});

describe('deletion', () => {
  test('the finalizer goes on before the first pass, and only it comes off after cleanup', async () => {
    const widget = await createWidget('shared', {}, { finalizers: ['example.com/other'] });
    await widget.settles('Converged');
    expect(vendor.effects('shared')[0].finalizers).toEqual(['example.com/other', FINALIZER]);

    await widget.delete();
    await widget.reaches({ metadata: { finalizers: ['example.com/other'] }, status: { colour: 'none' } });
    await widget.settles('Deleting', { message: 'finalizers left: example.com/other' });
    await widget.patch({ metadata: { finalizers: null } });
    await widget.completes();
    expect(vendor.effects('shared', 'DELETE')).toHaveLength(1);
  });

  test('the finalizer stays for as long as cleanup fails', async () => {
    const restore = vendor.strike('clinging', { method: 'DELETE', ...UNAVAILABLE });
    const widget = await createWidget('clinging');
    await widget.settles('Converged');
    await widget.delete();
    await widget.settles('Deleting', { reason: 'PassFailed', message: 'the vendor answered 503' });
    expect((await widget.get()).metadata.finalizers).toEqual([FINALIZER]);
    restore();
    await widget.vanishes();
    await widget.completes();
  });

  test('it interrupts a sleeping pass', async () => {
    const widget = await createWidget('sleeper', { sleep: 3_600_000 });
    await widget.reaches({ metadata: { finalizers: [FINALIZER] } });
    await widget.delete();
    await widget.completes();
    expect(vendor.attempts('sleeper')).toEqual([]);
    expect(vendor.effects('sleeper', 'DELETE')).toHaveLength(1);
  });

  test('it interrupts a pass whose outside call hangs', async () => {
    vendor.hold('hanging');
    const widget = await createWidget('hanging');
    await isCalled('hanging');
    await widget.delete();
    await widget.completes();
    expect((await widget.status()).recent[0].reason).toBe('Interrupted');
  });

  test('cleanup waits for the write that it interrupted, which could otherwise land after it', async () => {
    const { promise: hold, resolve: release } = Promise.withResolvers();
    vendor.strike('login', { method: 'POST', hold });
    const widget = await createWidget('racing', { colour: 'after-login' });
    await isCalled('login', 'POST');
    await widget.delete();
    await eventually(async () =>
      expect((await widget.history()).some((event) => event.activityTaskCancelRequestedEventAttributes)).toBe(true),
    );
    expect((await widget.describe()).raw.pendingActivities).toMatchObject([{ activityType: { name: 'vendor.order' } }]);
    expect(vendor.attempts('racing', 'DELETE')).toEqual([]);

    release();
    await widget.completes();
    expect(vendor.calls.findLast(({ url }) => url.pathname === '/racing').method).toBe('DELETE');
  });

  test('a malformed object is cleaned up if the cleanup can do without the malformed field', async () => {
    const widget = await createWidget('scuffed', { colour: 'red' });
    await widget.settles('Converged');
    await widget.patch({ spec: { colour: 7 } });
    await widget.settles('Blocked', { reason: 'Malformed' });
    await widget.delete();
    await widget.vanishes();
    expect(vendor.effects('scuffed', 'DELETE')).toHaveLength(1);
  });

  test('a cleanup that needs the malformed field is blocked, and the message says how to get out', async () => {
    const widget = await createWidget('mangled', { account: 'a' });
    await widget.settles('Converged');
    await widget.patch({ spec: { account: 7 } });
    await widget.delete();
    const message = expect.stringMatching(/Its cleanup needs spec.account. Correct it .* or remove the finalizer/);
    await widget.settles('Deleting', { reason: 'Malformed', message });
    expect(vendor.attempts('mangled', 'DELETE')).toEqual([]);

    await widget.patch({ spec: { account: 'a' } });
    await widget.vanishes();
    expect(vendor.effects('mangled', 'DELETE')).toMatchObject([{ account: 'a' }]);
  });

  test('an object that is no longer selected loses its workflow, and is still cleaned up', async () => {
    const widget = await createWidget('adopted');
    await widget.settles('Converged');
    await widget.patch({ spec: { foreign: true } });
    await widget.completes();
    await widget.delete();
    await widget.vanishes();
    expect(vendor.effects('adopted', 'DELETE')).toHaveLength(1);
  });
});

describe('changes', () => {
  test('one that comes during a pass is not lost, and the stale write is refused without a failure', async () => {
    const release = vendor.hold('hurried');
    const widget = await createWidget('hurried', { colour: 'red' });
    await isCalled('hurried');
    await widget.patch({ spec: { colour: 'blue' } });
    release();
    await widget.reaches({ status: { colour: 'blue' } });

    const status = await widget.settles('Converged');
    expect(status.recent[0]).toMatchObject({ outcome: 'waiting', reason: 'StaleRead' });
    const statusWrites = widget.writes().filter(({ objectRef }) => objectRef.subresource === 'status');
    expect(statusWrites.map(({ responseStatus }) => responseStatus.code)).toEqual([409, 200]);
    expect(await widget.events()).toEqual([]);
  });

  test('a write that was sent before an edit is waited for, however long it takes, unless a deletion follows', async () => {
    const [release] = ['patient', 'doomed'].map((name) => vendor.hold(name));
    // A read beside the write is called off at once, which must not end the wait.
    vendor.strike('patient', { method: 'POST', hold: new Promise(() => {}), times: 1 });
    const patient = await createWidget('patient', { colour: 'red', asksForQuote: true });
    const doomed = await createWidget('doomed', { colour: 'red' });
    await isCalled('patient', 'POST');
    for (const { name } of [patient, doomed]) await isCalled(name);
    for (const widget of [patient, doomed]) await widget.patch({ spec: { colour: 'blue' } });

    await untilCancelIsHeard(patient);
    expect(vendor.attempts('patient')).toHaveLength(1);
    await doomed.delete();
    await doomed.completes();

    release();
    await patient.reaches({ status: { colour: 'blue' } });
    expect(vendor.effects('patient').map(({ colour }) => colour)).toEqual(['red', 'blue']);
  });

  test('a pass that fails waits for a write that it has sent, and starts no further step', async () => {
    const release = vendor.hold('two-handed');
    const restore = vendor.strike('two-handed', { method: 'POST', ...AN_HOUR });
    const widget = await createWidget('two-handed', { colour: 'red', asksForQuote: true, ordersTwice: true });
    await isCalled('two-handed');
    await eventually(async () => {
      expect((await widget.history()).some((event) => event.activityTaskFailedEventAttributes)).toBe(true);
      expect((await widget.describe()).raw.pendingWorkflowTask).toBeFalsy();
    });
    expect((await widget.describe()).memo.steward.phase).toBe('Reconciling');

    release();
    await widget.settles('Retrying');
    restore();
    await widget.patch({ spec: { colour: 'blue', ordersTwice: null } });
    await widget.reaches({ status: { colour: 'blue' } });
    expect(vendor.effects('two-handed').map(({ colour }) => colour)).toEqual(['red', 'blue']);
  });

  test('an annotation that the pass did not read does not void its status write', async () => {
    const release = vendor.hold('shared-with-others');
    const widget = await createWidget('shared-with-others', { colour: 'red' }, { finalizers: [FINALIZER] });
    await isCalled('shared-with-others');
    await widget.annotate({ 'example.com/seen-at': 'now' });
    release();
    await widget.settles('Converged', { passes: 1 });
    await widget.reaches({ metadata: { annotations: { 'example.com/seen-at': 'now' } }, status: { colour: 'red' } });
  });

  test('an outside write is not sent once the read behind it is too old', async () => {
    const widget = await createWidget('late', { colour: 'red', sleep: 5500 });
    await widget.reaches({ metadata: { finalizers: [FINALIZER] } });
    await widget.patch({ spec: { colour: 'blue', sleep: null } });
    await widget.reaches({ status: { colour: 'blue' } });
    expect(vendor.effects('late').map(({ colour }) => colour)).not.toContain('red');
  });

  test('a followed object wakes its followers when it is created, changed or deleted', async () => {
    const widgets = await Promise.all(['left', 'right'].map((name) => createWidget(name, { palette: 'autumn' })));
    const all = (action) => Promise.all(widgets.map(action));
    await all((widget) => widget.settles('Blocked', { reason: 'PaletteMissing' }));

    const palette = await world.add(Palette, {
      metadata: { namespace: 'default', name: 'autumn' },
      spec: { colour: 'brown' },
    });
    await all((widget) => widget.reaches({ status: { colour: 'brown' } }));
    await palette.patch({ spec: { colour: 'gold' } });
    await all((widget) => widget.reaches({ status: { colour: 'gold' } }));
    await palette.delete();
    const [status] = await all((widget) => widget.settles('Blocked'));
    expect(status.recent.at(-1).causes).toEqual(['Palette default/autumn deleted']);
  });

  test('fields that the kind does not name survive, and never enter the history', async () => {
    const annotations = { 'example.com/note': 'hunter2' };
    const widget = await createWidget('private', { colour: 'red', password: 'hunter2' }, { annotations });
    await widget.patchStatus({ note: 'hunter2' });
    await widget.reaches({
      metadata: { annotations },
      spec: { password: 'hunter2' },
      status: { colour: 'red', note: 'hunter2' },
    });
    await widget.settles('Converged');
    const payloads = await widget.payloads();
    expect(payloads).toContain('"colour":"red"');
    expect(payloads).not.toContain('hunter2');
  });
});

test('every run that the tests above left replays in a new process', async () => {
  await steward.stop();
  await steward.start();
  const query = 'WorkflowType = "widget"';
  const runs = await world.temporal((client) => Array.fromAsync(client.workflow.list({ query })));
  expect(runs.length).toBeGreaterThan(30);
  for (const { workflowId, runId } of runs) {
    const status = await world.temporal((client) => client.workflow.getHandle(workflowId, runId).query('status'));
    expect(status).toHaveProperty('phase');
  }
  expect(steward.daemon.log()).not.toMatch(/nondeterminism/i);
});
