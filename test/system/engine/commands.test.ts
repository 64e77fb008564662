import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import path from 'node:path';
import { dump, load } from 'js-yaml';
import { SUSPEND } from '../../../resources/object.ts';
import { FINALIZER, Palette, widget } from '../../fixtures/widgets/controller.ts';
import { runCommand } from '../../support/commands.ts';
import { eventually } from '../../support/eventually.ts';
import { FAST_START, node, ROOT, scratchFolder } from '../../support/program.ts';
import { useWidgets } from '../../support/widgets.ts';

const { world, vendor, startWidgets, createWidget } = useWidgets();
const program = { name: 'widgets', controllers: [widget] };
const MAIN = path.join(ROOT, 'test/fixtures/widgets/main.ts');
const RUN_FOLDER = process.env.TEST_RUN_FOLDER;
const settings = () => ({
  KUBECONFIG: world.stack.kubernetes.kubeconfig,
  TEMPORAL_ADDRESS: world.stack.temporal.address,
});

const cli = (line, env) =>
  runCommand(program, Array.isArray(line) ? line : line.split(' '), {
    env: { ...settings(), ...env },
    cwd: RUN_FOLDER,
  });
async function json(line, env) {
  const { code, stdout } = await cli(`${line} -o json`, env);
  return { code, ...JSON.parse(stdout) };
}
const phasesOf = async (line) => Object.fromEntries((await json(line)).items.map(({ name, phase }) => [name, phase]));

async function converged(name, spec, metadata) {
  const created = await createWidget(name, spec, metadata);
  await created.settles('Converged');
  return created;
}

/** The administrator's kubeconfig, after an edit. */
function kubeconfigWith(edit) {
  const config = load(readFileSync(settings().KUBECONFIG, 'utf8'));
  edit(config);
  const file = path.join(scratchFolder('kubeconfig'), 'config');
  writeFileSync(file, dump(config));
  return file;
}

/** A server that takes connections and says nothing. Once it is closed, its address refuses them. */
async function mute() {
  const server = createServer((socket) =>
    socket
      .resume()
      .unref()
      .on('error', () => {}),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { address: `127.0.0.1:${server.address().port}`, close: () => server.close() };
}

const inShop = { namespace: 'shop' };
const SHOP = { blocked: 'Blocked', done: 'Converged', paused: 'Suspended', throws: 'Retrying', waiting: 'Waiting' };
let steward;

test('before Steward has ever run, get shows the objects that await a workflow', async () => {
  await world.namespace('shop');
  await createWidget('done', {}, inShop);
  await createWidget('foreign', { foreign: true }, inShop);
  const { code, stdout } = await cli('get -n shop');
  expect([code, stdout]).toEqual([
    0,
    expect.stringMatching(/^RESOURCE .*\nwidget\/shop\/done +- +NoWorkflow +- +-\n$/),
  ]);
  expect((await json('describe widget/done -n shop')).waitsFor).toContain('a dispatcher');
  expect(await cli('wait widget/done -n shop --timeout 1s')).toMatchObject({
    code: 5,
    stderr: expect.stringMatching(/after 1s, it has no workflow/),
  });
  expect(await cli('history widget/done -n shop')).toMatchObject({
    code: 3,
    stderr: expect.stringMatching(/has no workflow/),
  });
});

test('a selected object that has no workflow is an error, except for reconcile --all', async () => {
  await world.namespace('early');
  const metadata = { namespace: 'early', labels: { app: 'a' }, annotations: { [SUSPEND]: 'true' } };
  await createWidget('early', {}, metadata);
  const outcomeOf = async (line) => (await json(`${line} -n early --timeout 500ms`)).items[0];
  const failed = { code: 3, result: 'error', message: expect.stringContaining('it has no workflow') };
  expect(await outcomeOf('resume -l app=a')).toMatchObject(failed);
  expect(await outcomeOf('reconcile -l app=a')).toMatchObject(failed);
  expect(await outcomeOf('reconcile --all')).toMatchObject({ code: 0, result: 'skipped' });
  await world.kubectl(['delete', 'widget', 'early', '-n', 'early']);
});

describe('with Steward running', () => {
  beforeAll(async () => {
    for (const outcome of ['blocked', 'throws', 'waiting']) await createWidget(outcome, { outcome }, inShop);
    await createWidget('paused', {}, { ...inShop, annotations: { [SUSPEND]: 'incident\u001b[2J 42' } });
    // The commands run without this setting, as on a laptop.
    steward = await startWidgets({ env: { WIDGET_FINISH: 'gloss' } });
    await converged('home', { poll: 3_600_000 });
    await eventually(async () => expect(await phasesOf('get -n shop')).toEqual(SHOP));
  });

  describe('get', () => {
    test('shows phase, reason, last and next pass, and no control characters', async () => {
      const { stdout } = await cli('get widgets -A');
      expect(stdout).toMatch(/^widget\/default\/home +Converged +- +(now|\d+s ago) +in 59m \(poll\)$/m);
      expect(stdout).toMatch(/^widget\/shop\/blocked +Blocked +NoPaint .*\(recheck\) +buy some paint$/m);
      expect(stdout).toMatch(/^widget\/shop\/paused +Suspended .* incident\\u001b\[2J 42$/m);
    });

    test('narrows by phase, by name, and by the namespace of the context', async () => {
      expect(await phasesOf('get -A --phase blocked,Retrying')).toEqual({ blocked: 'Blocked', throws: 'Retrying' });
      expect(await phasesOf('get widget done waiting -n shop')).toEqual({ done: 'Converged', waiting: 'Waiting' });
      expect((await cli('get')).stderr).toBe('-A shows 5 more in other namespaces.\n');

      const file = kubeconfigWith(({ contexts }) =>
        contexts.push({ name: 'shop', context: { ...contexts[0].context, ...inShop } }),
      );
      expect(await phasesOf(`get --kubeconfig ${file} --context shop`)).toEqual(SHOP);
      expect(await cli('get --context shop')).toMatchObject({
        code: 2,
        stderr: expect.stringMatching(/there is no context "shop"/),
      });
    });

    test('leaves out a workflow of the same type that has no phase', async () => {
      const start = (client) =>
        client.workflow.start('widget', { workflowId: 'stray', taskQueue: 'widgets', startDelay: '1h' });
      const handle = await world.temporal(start);
      const count = () => world.temporal((client) => client.workflow.count('WorkflowId = "stray"'));
      await eventually(async () => expect((await count()).count).toBe(1));
      expect(await phasesOf('get -A')).toEqual({ ...SHOP, home: 'Converged' });
      await handle.terminate();
    });

    test('--watch prints each change until it is interrupted', async () => {
      const watched = await converged('watched', {}, { namespace: await world.namespace() });
      const words = ['get', '-n', watched.ref.namespace, '--watch', '-o', 'json'];
      const child = spawn(process.execPath, [MAIN, ...words], {
        env: { ...FAST_START, ...settings() },
        cwd: RUN_FOLDER,
      });
      let output = '';
      child.stdout.on('data', (chunk) => (output += chunk));
      const last = () => JSON.parse(output.trim().split('\n').at(-1));
      try {
        await eventually(() => expect(last()).toMatchObject({ name: 'watched', phase: 'Converged' }));
        await watched.patch({ spec: { outcome: 'blocked' } });
        await eventually(() => expect(last()).toMatchObject({ name: 'watched', phase: 'Blocked' }));
      } finally {
        child.kill('SIGINT');
      }
      expect(await once(child, 'exit')).toEqual([0, null]);
    });
  });

  test.each(['get', 'describe', 'history', 'wait', 'reconcile', 'suspend --reason why', 'resume'])(
    '%s exits with 3 for an unknown resource',
    async (verb) => {
      const { code, stdout, stderr } = await cli(`${verb} widget/nothing`);
      expect([code, stdout, stderr]).toEqual([3, '', expect.stringContaining('Widget default/nothing does not exist')]);
    },
  );

  test.each(['get', 'history widget/home'])('%s names a Temporal namespace that does not exist', async (line) => {
    const { code, stderr } = await cli(line, { TEMPORAL_NAMESPACE: 'nope' });
    expect([code, stderr]).toEqual([2, expect.stringContaining('has no namespace nope')]);
  });

  describe('the command describe', () => {
    test('shows what a blocked resource waits for, its Events, and a link into the UI', async () => {
      const { uiUrl } = world.stack.temporal;
      const { code, stdout } = await cli('describe widget/shop/blocked', { STEWARD_UI_URL: uiUrl });
      expect(code).toBe(0);
      expect(stdout).toMatch(
        /^Phase: +Blocked\nReason: +NoPaint\n.*\nWaits for: +someone to fix this: buy some paint$/m,
      );
      expect(stdout).toMatch(/^Since: +not converged since \S+Z \((now|\w+ ago)\)$/m);
      expect(stdout).toMatch(/^Events:\n.* Warning +NoPaint +buy some paint$/m);
      expect(stdout).toContain(`${uiUrl}/namespaces/default/workflows/widget%2Fshop%2Fblocked/`);
      expect(stdout).toMatch(/^What to do: +Fix the problem.*\nThen run: +widgets reconcile widget\/shop\/blocked$/m);
      for (const phase of ['Blocked', 'Retrying']) {
        const list = new URL(new RegExp(`^All ${phase}: +(.*)$`, 'im').exec(stdout)[1]);
        expect(list.origin + list.pathname).toBe(`${uiUrl}/namespaces/default/workflows`);
        expect(list.searchParams.get('query')).toBe(
          `StewardPhase="${phase}" AND ExecutionStatus="Running" AND TaskQueue="widgets"`,
        );
      }
    });

    test('shows the step in flight, with its attempt and last error', async () => {
      vendor.strike('flaky', { reply: 'reset', times: 1 });
      const release = vendor.hold('flaky');
      await createWidget('flaky');
      await eventually(() => expect(vendor.attempts('flaky')).toHaveLength(2));
      const { stdout } = await cli('describe widget flaky');
      const running = await json('history widget flaky');
      release();
      expect(stdout).toMatch(/^Phase: +Reconciling\nWaits for: +the step "order flaky" to end$/m);
      expect(stdout).toMatch(/^In flight: +order flaky \(attempt 2, started .*\nLast error: +fetch failed/m);
      expect(running.inFlight.at(-1)).toMatchObject({ label: 'order flaky', result: 'running' });
    });

    test('names the step that blocks a deletion, and then the finalizers of others', async () => {
      const stuck = await converged('stuck', {}, { finalizers: ['example.com/other'] });
      const recover = vendor.strike('stuck', {
        method: 'DELETE',
        reply: { status: 503, headers: { 'retry-after': '600' } },
      });
      await stuck.delete();
      await stuck.settles('Deleting', { failures: 1 });
      const { stdout } = await cli('describe widget/stuck');
      expect(stdout).toMatch(/^Waits for: +a retry of the step "cancel stuck", which blocks the deletion$/m);
      expect(stdout).toMatch(/^Last error: +cancel stuck: the vendor answered 503$/m);
      expect(stdout).toContain(FINALIZER);

      recover();
      expect((await cli('reconcile widget/stuck')).code).toBe(0);
      expect((await json('describe widget/stuck')).waitsFor).toBe(
        'other controllers to remove their finalizers: example.com/other',
      );
      expect((await cli('reconcile widget/stuck')).code).toBe(7);

      await stuck.patch({ metadata: { finalizers: [] } });
      await stuck.completes();
      expect((await cli('history widget/stuck')).stdout).toContain('- cancel stuck (failed): the vendor answered 503');
    });

    test('finds a resource by a workflow ID that was truncated', async () => {
      const long = await converged('x'.repeat(250));
      expect(long.id).toContain('~');
      expect(await json(`describe ${long.id}`)).toMatchObject({ code: 0, name: long.name, phase: 'Converged' });
    });
  });

  test('history has every pass once, with its causes and steps, across continue-as-new', async () => {
    await converged('busy');
    for (let round = 1; round <= 8; round++)
      expect((await cli(`reconcile widget/busy --reason round-${round}`)).code).toBe(0);

    const { passes, earlier } = await json('history widget/busy --limit 100');
    expect(new Set(passes.map(({ runId }) => runId)).size).toBeGreaterThan(1);
    expect(earlier).toBe('nothing');
    expect(passes).toHaveLength((await json('get widget/busy')).items[0].passes);
    expect(passes.flatMap(({ causes }) => /round-(\d)/.exec(causes.join())?.[1] ?? []).join('')).toBe('12345678');
    expect(passes.at(-1).steps).toMatchObject([
      { label: 'get Widget default/busy' },
      { label: 'order busy', result: 'done' },
    ]);

    const { stdout, stderr } = await cli('history widget/busy --limit 1');
    expect(stdout).toMatch(
      /^STARTED.*\n\S+Z +converged +\S+ +forced: round-8 \[\w+\]\n +- get Widget.*\n.* - order busy\n$/,
    );
    expect(stderr).toContain('--limit shows more');

    const execution = { workflowId: 'widget/default/busy', runId: passes[0].runId };
    await world.temporal(({ workflowService }) =>
      workflowService.deleteWorkflowExecution({ namespace: 'default', workflowExecution: execution }),
    );
    await eventually(async () => expect((await json('history widget/busy --limit 100')).earlier).toBe('expired'));
  });

  describe('reconcile', () => {
    test.each([
      ['done', 0, /^widget\/shop\/done converged in \S+\n$/],
      ['throws', 1, /failed in \S+: PassFailed: a bug in reconcile/],
      ['blocked', 6, /blocked in \S+: NoPaint: buy some paint/],
      ['waiting', 7, /waiting in \S+: Drying: the paint is wet/],
      ['paused', 8, /suspended: incident/],
    ])('of the widget "%s" exits with %d', async (name, code, line) => {
      expect(await cli(`reconcile widget/${name} -n shop`)).toEqual({
        code,
        stdout: expect.stringMatching(line),
        stderr: '',
      });
    });

    test('times out behind a pass in flight, and otherwise waits for its own pass and not that one', async () => {
      const release = vendor.hold('slow');
      const slow = await createWidget('slow');
      await eventually(() => expect(vendor.attempts('slow')).toHaveLength(1));
      const late = await cli('reconcile widget/slow --timeout 1s --reason first');
      expect([late.code, late.stderr]).toEqual([5, expect.stringContaining('within 1s')]);

      vendor.strike('slow', { reply: { status: 503, headers: { 'retry-after': '600' } } });
      const waiting = json('reconcile widget/slow --reason second');
      await eventually(async () => expect(await slow.payloads()).toContain('second ['));
      release();
      const { code, items } = await waiting;
      expect(vendor.effects('slow')).toHaveLength(1);
      expect([code, items[0].result]).toEqual([1, 'failed']);
      expect(items[0].pass.causes.join()).toMatch(/forced: first.*forced: second/);
    });

    test('waits for the workflow of an object that was just created', async () => {
      await createWidget('new');
      expect((await cli('reconcile widget/new')).code).toBe(0);
    });

    test('--all shows progress, skips what is suspended, and exits by the worst outcome', async () => {
      const { code, stdout, stderr } = await cli('reconcile --all widgets -n shop --concurrency 1');
      expect(stdout.match(/^\S+ \S+ \w+/gm)).toEqual([
        '[1/5] widget/shop/blocked blocked',
        '[2/5] widget/shop/done converged',
        '[3/5] widget/shop/paused skipped',
        '[4/5] widget/shop/throws failed',
        '[5/5] widget/shop/waiting waiting',
      ]);
      expect([code, stderr]).toEqual([1, '1 blocked, 1 converged, 1 skipped, 1 failed, 1 waiting\n']);
    });
  });

  describe('wait', () => {
    test.each([
      ['done', 0, /^widget\/shop\/done converged\n$/],
      ['blocked', 6, /blocked: NoPaint: buy some paint/],
      ['paused', 8, /suspended: incident/],
      ['waiting', 5, /timeout: after 1s, it is still Waiting: Drying: the paint is wet/],
      ['throws', 5, /timeout: after 1s, it is still Retrying: PassFailed: a bug in reconcile/],
      ['foreign', 3, /it is not managed: the controller widget does not select it/],
    ])('for the widget "%s" exits with %d', async (name, code, line) => {
      const { stdout, stderr, ...ended } = await cli(
        `wait widget/${name} -n shop --timeout ${code === 5 ? '1s' : '1m'}`,
      );
      expect([ended.code, stdout + stderr]).toEqual([code, expect.stringMatching(line)]);
    });

    test('waits out a failure, and forces no pass', async () => {
      vendor.strike('patchy', { reply: { status: 503, headers: { 'retry-after': '1' } }, times: 1 });
      await createWidget('patchy');
      expect((await cli('wait widget/patchy')).code).toBe(0);
      const { passes } = await json('history widget/patchy');
      expect(passes.map(({ causes, outcome }) => [causes, outcome])).toEqual([
        [['created'], 'failed'],
        [['retry 1'], 'converged'],
      ]);
    });
  });

  describe('while Steward is frozen', () => {
    const namespace = 'frozen';
    const add = (name, spec) => converged(name, spec, { namespace, labels: { app: name } });
    const UNSEEN = {
      edited: ['Reconciling', 'the object was edited'],
      follower: ['Reconciling', 'Palette frozen/sea changed'],
      recreated: ['Reconciling', 'the object was recreated'],
      repaired: ['Blocked', 'Palette frozen/sky changed'],
      terminating: ['Deleting', 'the object is being deleted'],
      vanished: ['Deleting', 'the object was deleted'],
    };
    const expected = [
      ...Object.entries(UNSEEN).map(([name, [phase, change]]) => [
        name,
        phase,
        `${change}, and the change has not been seen yet`,
      ]),
      ['written', 'Converged', undefined],
    ];
    const summaryOf = ({ name, phase, unseenChange }) => [name, phase, unseenChange];
    let frozen;
    const thaw = () => frozen && process.kill(frozen, 'SIGCONT');
    afterAll(thaw);

    beforeAll(async () => {
      await world.namespace(namespace);
      const addPalette = (name) => world.add(Palette, { metadata: { namespace, name }, spec: { colour: 'blue' } });
      const [sea, land] = await Promise.all(['sea', 'land'].map(addPalette));
      const [edited, recreated, terminating, vanished, written, , repaired] = await Promise.all([
        ...['edited', 'recreated', 'terminating', 'vanished'].map((name) => add(name)),
        add('written', { palette: 'land' }),
        add('follower', { palette: 'sea' }),
        createWidget('repaired', { palette: 'sky' }, { namespace }),
      ]);
      await repaired.settles('Blocked');
      await eventually(async () =>
        expect(Object.values(await phasesOf('get -n frozen')).sort()).toEqual([
          'Blocked',
          ...Array(6).fill('Converged'),
        ]),
      );

      process.kill((frozen = steward.daemon.pid), 'SIGSTOP');
      await edited.patch({ spec: { outcome: 'blocked' } });
      await sea.patch({ spec: { colour: 'green' } });
      await addPalette('sky');
      for (const one of [recreated, vanished]) await one.patch({ metadata: { finalizers: [] } });
      for (const one of [recreated, vanished, terminating]) await one.delete();
      await createWidget('recreated', {}, { namespace });
      for (const one of [written, land])
        await one.patch({ metadata: { annotations: { note: 'hello' }, labels: { a: 'b' } } });
      await world.api.patch(written.kind, written.ref, { status: { colour: 'pink' } }, { subresource: 'status' });
    });

    test('get and describe report each change that would start a pass, and no other', async () => {
      const names = expected.map(([name]) => name);
      for (const line of ['get -n frozen', `get widget ${names.join(' ')} -n frozen`]) {
        expect((await json(line)).items.map(summaryOf)).toEqual(expected);
      }
      for (const row of expected) expect(summaryOf(await json(`describe widget/frozen/${row[0]}`))).toEqual(row);

      expect(await phasesOf('get -n frozen --phase Converged')).toEqual({ written: 'Converged' });
      expect(Object.keys(await phasesOf('get -n frozen --phase Reconciling'))).toEqual([
        'edited',
        'follower',
        'recreated',
      ]);
      const { stdout } = await cli('get -n frozen');
      expect(stdout).toMatch(
        /edited +Reconciling +ChangeNotSeen .* the object was edited, and the change has not been seen yet$/m,
      );
      expect(stdout).toMatch(/repaired +Blocked +PaletteMissing .* \(a change has not been seen yet\) Palette sky/);
      expect((await cli('describe widget/frozen/repaired')).stdout).toMatch(
        /^Changed: +Palette frozen\/sky changed.*\nWaits for: +a dispatcher/m,
      );
    });

    test('without a deployment record, as under 0.1.0, the settings come from a history', async () => {
      await world.temporal((client) => client.workflow.getHandle('widgets-deployment').terminate());
      expect((await json('get -n frozen')).items.map(summaryOf)).toEqual(expected);
    });

    test('a user who may not read the followed objects is told so, and still sees edits', async () => {
      const run = (line) => world.kubectl([...line.split(' '), '-n', namespace]);
      await run('create serviceaccount viewer');
      await run('create role viewer --verb get,list --resource widgets');
      await run('create rolebinding viewer --role viewer --serviceaccount frozen:viewer');
      const path = `/api/v1/namespaces/${namespace}/serviceaccounts/viewer/token`;
      const { status } = await world.api.connection.json({ method: 'POST', path, body: { spec: {} } });
      const KUBECONFIG = kubeconfigWith(({ users }) => (users[0].user.token = status.token));
      await eventually(async () =>
        expect(await cli('get -n frozen --phase Reconciling -o name', { KUBECONFIG })).toEqual({
          code: 0,
          stdout: 'widget/frozen/edited\nwidget/frozen/recreated\n',
          stderr: 'Changes to palettes are not checked, because you may not read them.\n',
        }),
      );
    });

    test('wait counts no old result, and returns the new ones after the thaw', async () => {
      const results = ({ items }) => Object.fromEntries(items.map(({ name, result }) => [name, result]));
      const early = await json('wait widget edited follower repaired written -n frozen --timeout 1s');
      expect([early.code, results(early)]).toEqual([
        5,
        { edited: 'timeout', follower: 'timeout', repaired: 'timeout', written: 'converged' },
      ]);

      await createWidget('fresh', {}, { namespace });
      const waiting = json('wait --all -n frozen');
      thaw();
      const late = await waiting;
      const { terminating = 'skipped', vanished = 'skipped', ...others } = results(late);
      expect([late.code, terminating, vanished]).toEqual([6, 'skipped', 'skipped']);
      expect(Object.entries(others).filter(([, result]) => result !== 'converged')).toEqual([['edited', 'blocked']]);
      expect(Object.keys(others)).toEqual(['edited', 'follower', 'fresh', 'recreated', 'repaired', 'written']);
    });
  });

  describe('a selection', () => {
    const names = async (line) =>
      (await cli([...line, '-n', 'team', '-o', 'name'])).stdout.split('\n').filter(Boolean).sort();
    beforeAll(async () => {
      await world.namespace('team');
      const labels = { web: { tier: 'front' }, db: { tier: 'back' }, bare: {} };
      await Promise.all(
        Object.keys(labels).map((name) => converged(name, {}, { namespace: 'team', labels: labels[name] })),
      );
      await createWidget('foreign', { foreign: true }, { namespace: 'team', labels: labels.web });
      await eventually(async () =>
        expect(Object.values(await phasesOf('get -n team'))).toEqual(Array(3).fill('Converged')),
      );
    });

    test.each([
      ['tier=front', ['web']],
      ['tier!=front', ['bare', 'db']],
      ['tier in (front, back),tier notin (front)', ['db']],
      ['!tier', ['bare']],
    ])('-l "%s" selects the managed objects that kubectl would', async (selector, expected) => {
      expect(await names(['get', '-l', selector])).toEqual(expected.map((name) => `widget/team/${name}`));
    });

    test('is printed as names that commands accept, as YAML, or with more columns', async () => {
      expect((await cli(['get', ...(await names(['get', '--all']))])).stdout.match(/Converged/g)).toHaveLength(3);
      expect(load((await cli('get -n team -o yaml')).stdout).items).toEqual((await json('get -n team')).items);
      expect((await cli('get widget/shop/blocked -o wide')).stdout).toMatch(
        /^RESOURCE +KIND +PHASE +REASON +SINCE .*\nwidget\/shop\/blocked +Widget +Blocked +NoPaint +(now|\w+ ago) .* \d+ +0 +buy some paint\n$/,
      );
    });

    test.each([
      ['reconcile -l tier=none', 3, 'No resources found in namespace team with the labels tier=none.'],
      ['suspend --reason why -l tier=none', 3, 'No resources found'],
      ['wait -l tier=none', 3, 'No resources found'],
      ['get -l tier=none -o name', 0, 'No resources found'],
      ['get --phase Blocked,Retrying -o name', 0, 'No resources found in namespace team that are Blocked or Retrying.'],
      ['get -l tier=(', 2, '-l: unable to parse requirement'],
      ['resume widget/web -l tier', 2, '-l takes a controller or nothing'],
      ['resume', 2, 'or pass -l or --all'],
    ])('"%s" exits with %d, and says why', async (line, code, message) => {
      expect(await cli(`${line} -n team`)).toEqual({ code, stdout: '', stderr: expect.stringContaining(message) });
    });

    test('is suspended, resumed and reconciled, and an earlier reason is kept', async () => {
      expect(await names(['suspend', '-l', 'tier=back', '--reason', 'backup'])).toEqual(['widget/team/db']);
      expect(await names(['reconcile', '-l', 'tier'])).toEqual(['widget/team/web']);
      expect((await cli('suspend --all -n team --reason freeze')).code).toBe(0);
      expect((await json('get widget bare db web -n team')).items.map(({ message }) => message)).toEqual([
        'freeze',
        'backup',
        'freeze',
      ]);
      expect(await names(['resume', '-l', 'tier'])).toEqual(['widget/team/db', 'widget/team/web']);
      expect(await phasesOf('get widget bare db web -n team')).toEqual({
        bare: 'Suspended',
        db: 'Converged',
        web: 'Converged',
      });
    });
  });

  test('suspend returns once the pass in flight is over, and resume once the next has run', async () => {
    const release = vendor.hold('rest');
    const rest = await createWidget('rest', { colour: 'red' });
    await eventually(() => expect(vendor.attempts('rest')).toHaveLength(1));
    const reason = `"it's" $(late)`;
    const suspending = cli(['suspend', 'widget/rest', '--reason', reason]).then(async ({ code }) => [
      code,
      (await rest.status()).phase,
    ]);
    await rest.reaches({ metadata: { annotations: { [SUSPEND]: reason } } });
    release();
    expect(await suspending).toEqual([0, 'Suspended']);

    await rest.patch({ spec: { colour: 'blue' } });
    expect((await cli('resume widget/rest')).code).toBe(0);
    const { metadata, status } = await rest.get();
    expect([metadata.annotations?.[SUSPEND], status.colour]).toEqual([undefined, 'blue']);
    expect(await cli('resume widget/rest')).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/it was not suspended/),
    });
  });

  test('resume also removes the value "false", which version 0.1.0 takes for a suspension', async () => {
    const object = await converged('unsuspended', {}, { annotations: { [SUSPEND]: 'false' } });
    expect((await cli('resume widget/unsuspended')).code).toBe(0);
    expect((await object.get()).metadata.annotations?.[SUSPEND]).toBeUndefined();
  });
});

describe('the deployment record', () => {
  const runOf = () => world.temporal((client) => client.workflow.getHandle('widgets-deployment').describe());

  test('follows the newest dispatcher, outlasts it, and is not rewritten by a restart', async () => {
    await steward.kill();
    const args = ['--roles', 'dispatcher', '--namespaces', 'shop,narrow', '--selector', 'ring!=back'];
    // Without a worker no pass runs, so the other tests' resources keep their phases.
    const narrow = await startWidgets({ args });
    const { runId } = await runOf();
    await narrow.stop();
    await narrow.start();
    await narrow.kill();
    expect((await runOf()).runId).toBe(runId);

    await world.namespace('narrow');
    for (const ring of ['front', 'back']) await createWidget(ring, {}, { namespace: 'narrow', labels: { ring } });
    await createWidget('outside', {}, { namespace: 'team' });
    expect(await phasesOf('get -n narrow')).toEqual({ front: null });
    expect(await phasesOf('get -n team')).not.toHaveProperty('outside');
    expect((await cli('wait widget/narrow/back widget/team/outside')).stderr).toMatch(
      /only objects with the labels ring!=back/,
    );
    expect((await json('describe widget/team/outside')).waitsFor).toContain('only the namespaces shop, narrow');
    expect((await cli('get widget/team/outside')).stdout).toMatch(/ NotManaged .* only the namespaces shop, narrow\n/);
  });

  test('with other settings than the last pass had is a change that has not been seen', async () => {
    const unseenChange = expect.stringContaining("the deployment's settings changed");
    expect((await json('get widget/shop/done')).items).toMatchObject([{ phase: 'Reconciling', unseenChange }]);

    const restored = await startWidgets({ args: ['--roles', 'dispatcher'], env: { WIDGET_FINISH: 'gloss' } });
    await restored.kill();
    expect(await phasesOf('get widget/shop/done')).toEqual({ done: 'Converged' });
  });
});

describe('in an outage', () => {
  beforeAll(() => steward.kill());

  test('of Steward, the commands that read still answer, and describe says that a worker is missing', async () => {
    expect((await cli('reconcile widget/home --timeout 1s')).code).toBe(5);
    expect(await phasesOf('get -n shop')).toEqual(SHOP);
    expect((await json('history widget/home')).passes[0].outcome).toBe('converged');
    await eventually(async () =>
      expect((await json('describe widget/home')).waitsFor).toBe('a worker on the task queue widgets'),
    );
  });

  test('of the API server, get and describe show what Temporal knows', async () => {
    const server = await mute();
    server.close();
    const env = {
      KUBECONFIG: kubeconfigWith(({ clusters }) => (clusters[0].cluster.server = `https://${server.address}`)),
    };
    expect(await cli('get -n shop', env)).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/Blocked/),
      stderr: expect.stringMatching(/left out.*unreachable/),
    });
    expect(await json('describe widget/shop/blocked', env)).toMatchObject({ code: 4, phase: 'Blocked' });
    expect((await cli('suspend widget/home --reason why', env)).code).toBe(4);
  });

  test('in which Temporal hangs, a command gives up at its timeout', async () => {
    const server = await mute();
    const { code, stderr } = await cli('history widget/home --timeout 300ms', { TEMPORAL_ADDRESS: server.address });
    server.close();
    expect([code, stderr]).toEqual([5, `widgets: Temporal at ${server.address} did not answer within 300ms\n`]);
  });

  test('of Temporal, describe shows what Kubernetes knows, suspend still annotates, and all exit with 4', async () => {
    await world.stack.temporal.server.stop(0);
    const described = await node([MAIN, 'describe', 'widget/blocked', '-n', 'shop'], settings());
    expect(described.code).toBe(4);
    expect(described.stdout).toMatch(/unknown without Temporal[^]*Finalizers: +test.kube[^]*Warning +NoPaint/);
    expect(described.stderr).toMatch(/^widgets: Temporal at \S+ is unreachable: .*ECONNREFUSED.*\n$/);

    for (const line of ['get', 'history widget/home', 'reconcile widget/home', 'reconcile --all']) {
      expect(await cli(line)).toEqual({ code: 4, stdout: '', stderr: expect.stringContaining('is unreachable') });
    }
    expect(await cli('suspend widget/home --reason why')).toMatchObject({
      code: 4,
      stderr: expect.stringMatching(/the annotation is set, but/),
    });
    expect((await json('describe widget/home')).object.suspended).toBe('why');
    expect(await cli('resume widget/home --no-wait')).toMatchObject({
      code: 0,
      stdout: 'widget/default/home resumed\n',
    });
    expect(await cli('suspend -l tier=front -A --reason why --no-wait')).toMatchObject({
      code: 0,
      stdout: 'widget/team/web suspended: why\n',
    });
  });
});
