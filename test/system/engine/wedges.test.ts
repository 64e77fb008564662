/** Whatever is done to a workflow, it goes on, or its resource says what is wrong. */
import { Gadget, Part } from '../../fixtures/gadgets/controller.ts';
import { eventually } from '../../support/eventually.ts';
import { useGadgets } from '../../support/gadgets.ts';

const { world, startGadgets, createGadget } = useGadgets();
const payload = (encoding, text) => ({ metadata: { encoding: Buffer.from(encoding) }, data: Buffer.from(text) });
const json = (value) => payload('json/plain', JSON.stringify(value));

let steward, hanging;
beforeAll(async () => {
  steward = await startGadgets();
  // It takes half a minute to fail, which the other tests fill.
  hanging = await createGadget('hanging', { does: 'wait for nothing' });
});

const replacements = () => steward.metric('steward_workflows_replaced_total');

/** From the memo, since a workflow whose task is failing answers no query. */
const shows = (gadget, state) =>
  eventually(async () => expect((await gadget.describe()).memo.steward).toMatchObject(state));

async function expectAnEditToBeHandled(gadget) {
  await gadget.patch({ spec: { does: null, colour: 'blue' } });
  await gadget.reaches({ status: { colour: 'blue' } });
  await gadget.settles('Converged');
}

describe('after an odd signal, the same run handles the next edit', () => {
  const sighting = { uid: 'u', deleting: false, revision: 'r' };
  test.each([
    ['plain-text', 'reconcile', payload('text/plain', 'please')],
    ['encrypted', 'changed', payload('binary/encrypted', '\u0001\u0002')],
    ['broken-json', 'reconcile', payload('json/plain', '{"reason": ')],
    ['numbers', 'changed', json({ causes: Array.from({ length: 30 }, (_, index) => index) })],
    ['odd-lookups', 'changed', json({ causes: [null], object: { ...sighting, followed: [7, {}], since: 'x' } })],
    ['unknown-name', 'restart', payload('text/plain', 'now')],
  ])('%s', async (name, signalName, input) => {
    const gadget = await createGadget(name, { colour: 'red' });
    await gadget.settles('Converged');
    const { runId } = await gadget.describe();
    const request = { namespace: 'default', workflowExecution: { workflowId: gadget.id }, signalName };
    await world.temporal(({ workflowService }) =>
      workflowService.signalWorkflowExecution({ ...request, input: { payloads: [input] } }),
    );
    await expectAnEditToBeHandled(gadget);
    expect((await gadget.describe()).runId).toBe(runId);
    expect(await gadget.events()).toEqual([]);
  });
});

describe('a workflow that is started by hand', () => {
  async function startByHand(name, { type = 'gadget', taskQueue = 'gadgets', payloads = [], memo }) {
    const gadget = world.managed('gadget', Gadget, { namespace: 'default', name });
    await (await createGadget(name, { colour: 'red' })).settles('Converged');
    await gadget.workflow((handle) => handle.terminate());
    const request = { namespace: 'default', workflowId: gadget.id, requestId: crypto.randomUUID() };
    const how = { workflowType: { name: type }, taskQueue: { name: taskQueue }, input: { payloads }, memo };
    await eventually(() =>
      world.temporal(({ workflowService }) => workflowService.startWorkflowExecution({ ...request, ...how })),
    );
    return gadget;
  }

  test.each([
    ['no-input', {}],
    ['text-input', { payloads: [payload('text/plain', 'default/text-input')] }],
    ['other-name', { payloads: [json({ namespace: 'default', name: 'someone-else' })] }],
    ['odd-past', { payloads: [json({ namespace: 'default', name: 'odd-past', carried: { recent: [1], due: 2 } })] }],
    ['planned', { payloads: [json({ namespace: 'default', name: 'planned', plan: true })] }],
    ['odd-memo', { memo: { fields: { steward: payload('text/plain', 'hello') } } }],
  ])('manages the resource that its ID names: %s', async (name, how) => {
    const gadget = await startByHand(name, how);
    await gadget.settles('Converged', { recent: [{ causes: ['started'] }] });
    await expectAnEditToBeHandled(gadget);
  });

  test('is replaced if it has another task queue', async () => {
    const gadget = await startByHand('astray', { taskQueue: 'nowhere' });
    await expectAnEditToBeHandled(gadget);
    expect(await gadget.events()).toMatchObject([
      { reason: 'WorkflowReplaced', message: expect.stringContaining('the task queue nowhere') },
    ]);
  });

  test('fails, and says why, if its ID names no resource', async () => {
    const result = world.temporal((client) =>
      client.workflow.execute('gadget', { workflowId: 'x', taskQueue: 'gadgets' }),
    );
    await expect(result).rejects.toMatchObject({ cause: { message: expect.stringContaining('names no resource') } });
  });
});

describe("a controller's bug", () => {
  test.each([
    ['nothing', undefined, 'nothing'],
    ['text', 'converged', '"converged"'],
    ['half-an-outcome', { type: 'blocked' }, '{"type":"blocked"}'],
  ])('a reconcile that returns %s is retried, with a message that says so', async (name, returns, shown) => {
    const gadget = await createGadget(name, { does: 'return', returns });
    const { message } = await gadget.settles('Retrying');
    expect(message).toMatch(/^reconcile must return converged\(\)/);
    expect(message.endsWith(`but returned ${shown}`)).toBe(true);
    await expectAnEditToBeHandled(gadget);
  });

  test('a bug in a pass is logged with its place in the source, and the stack trace query still answers', async () => {
    const gadget = await createGadget('buggy', { does: 'have a bug' });
    await gadget.settles('Retrying');
    const logged = () => steward.logs().find(({ stack, resource }) => stack && resource === gadget.id);
    await eventually(() => expect(logged().stack).toMatch(/^TypeError: .*\n.*gadgets\/controller\.ts:\d+/));
    expect(await eventually(() => gadget.workflow((handle) => handle.query('__stack_trace')))).toBe('');
    await expectAnEditToBeHandled(gadget);
  });

  test.each([
    ['careless', 'leave a rejection', 'nobody waits for this'],
    ['endless', 'loop for ever', 'its tasks kept failing'],
  ])('a pass that is %s has its workflow replaced by one that says why, and backs off', async (name, does, cause) => {
    const before = await replacements();
    const gadget = await createGadget(name, { does });
    const message = expect.stringContaining(cause);
    await shows(gadget, { phase: 'Retrying', reason: 'WorkflowReplaced', message });
    await eventually(async () => expect(await gadget.events()).toMatchObject([{ type: 'Warning', message }]));
    expect((await gadget.describe()).searchAttributes.StewardPhase).toEqual(['Retrying']);
    expect(await gadget.notice()).toMatchObject({ problem: 'Retrying: WorkflowReplaced', message });
    expect(await replacements()).toBeGreaterThan(before);
    if (name === 'careless') await shows(gadget, { failures: 2, nextCause: 'retry 2' });
    expect(steward.logs()).toContainEqual(expect.objectContaining({ resource: gadget.id, msg: 'about to misbehave' }));
    await expectAnEditToBeHandled(gadget);
  });

  test('a stuck workflow is replaced even if signals keep coming', async () => {
    const gadget = await createGadget('restless', { does: 'leave a rejection' });
    await eventually(async () => {
      await gadget.patch({ spec: { colour: crypto.randomUUID() } });
      expect((await gadget.describe()).memo.steward).toMatchObject({ reason: 'WorkflowReplaced' });
    });
    await expectAnEditToBeHandled(gadget);
  });
});

describe('large reads', () => {
  const parts = ['a', 'b', 'c', 'd', 'e'];
  let namespace;
  beforeAll(async () => {
    namespace = await world.namespace();
    for (const name of parts)
      await world.add(Part, { metadata: { namespace, name }, spec: { text: '青'.repeat(333_000) } });
  });

  test('a list that is larger than one workflow task can hold is read whole', async () => {
    const gadget = await createGadget('lister', { does: 'list all parts' }, namespace);
    await gadget.reaches({ status: { parts: parts.length } });
    expect(await gadget.events()).toEqual([]);
    await expectAnEditToBeHandled(gadget);
  });

  test('a pass that reads more than one workflow task can hold is spread over several', async () => {
    const gadget = await createGadget('reader', { does: 'get parts in turn', parts, colour: 'red' }, namespace);
    await gadget.settles('Converged');
    expect(await gadget.events()).toEqual([]);
  });

  test('one that reads it all at once is reported', async () => {
    const gadget = await createGadget('glutton', { does: 'get parts at once', parts }, namespace);
    await shows(gadget, { phase: 'Retrying', message: expect.stringMatching(/too large|exceed/i) });
    await expectAnEditToBeHandled(gadget);
  });
});

test('a pass that waits for a promise which nothing settles fails', async () => {
  await shows(hanging, { phase: 'Retrying', message: expect.stringContaining('no step or sleep will settle') });
  await expectAnEditToBeHandled(hanging);
});
