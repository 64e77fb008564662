import path from 'node:path';
import { NodeVersion, ScalingGroup } from '../../controllers/constellation/kinds.ts';
import { EXAMPLES } from '../../infra/sandbox/demo.ts';
import { ChangePolicy } from '../../resources/change-policy/kind.ts';
import { APPROVE } from '../../resources/object.ts';
import { eventually } from '../support/eventually.ts';
import { useExamples } from '../support/examples.ts';
import { createWorkload } from '../support/keptn.ts';
import { useTemporalUi } from '../support/temporal-ui.ts';
import { useWorld } from '../support/world.ts';

const MARKUP = '<a href="/x">a</a> ![b](/x) http://127.0.0.1/x';

const world = useWorld();
const examples = useExamples(world);
const ui = useTemporalUi(world);
let steward, blocked, retrying, suspended, deleting;

beforeAll(async () => {
  const { simulator } = examples.simulated.find(({ name }) => name === 'the CF API and UAA');
  const match = ({ method }) => method === 'PATCH';
  simulator.inject({ match, reply: { status: 503, headers: { 'retry-after': '1800' } }, times: Infinity });

  const args = ['--controllers', 'keptn-workload,kpack-image,scaling-group,change-policy'];
  steward = await world.startSteward({ args, env: examples.env });
  const spec = { nodeImage: 'v2-24', groupId: 'workers' };
  blocked = await world.create('scaling-group', ScalingGroup, { metadata: { name: 'gpu-workers' }, spec });
  retrying = world.managed('kpack-image', undefined, { namespace: 'cf-workloads', name: 'billing' });
  const annotations = { 'kube-steward.io/suspend': `${MARKUP} ${'and a long story '.repeat(60)}` };
  suspended = await createWorkload(world, 'shop', 'search', {}, { annotations });
  deleting = await createWorkload(world, 'shop', 'cart', {}, { finalizers: ['example.com/other'] });
  await deleting.settles('Converged');
  await deleting.delete();

  for (const one of [blocked, retrying, suspended, deleting]) {
    await eventually(async () => expect(await one.notice()).toBeDefined());
  }
  await world.managed('scaling-group', undefined, { name: 'aws-workers' }).settles('Converged');
});

const pageText = () => ui.page.locator('main').innerText();
const sinceOf = async (managed) => (await managed.describe()).memo.steward.since.slice(0, 19).replace('T', ' ');

/** SCREENSHOTS names a folder for them. */
async function screenshot(name, height) {
  if (!process.env.SCREENSHOTS) return;
  const size = ui.page.viewportSize();
  await ui.page.setViewportSize({ ...size, height: height ?? size.height });
  await ui.page.screenshot({ path: path.join(process.env.SCREENSHOTS, `${name}.png`) });
  await ui.page.setViewportSize(size);
}

/** Hides the timeline's steps and signals, which leaves its timers, or shows them again. */
async function toggleSteps() {
  const filter = ui.page.getByText('Filter', { exact: true }).filter({ visible: true }).first();
  await filter.click();
  for (const type of ['Local Activity', 'Signal'])
    await ui.page.locator('#event-type-menu').getByText(type, { exact: true }).last().click();
  await filter.click();
}

async function expectToExplainTheBlock(screen) {
  expect(screen).toContain('Blocked: NodeVersionMissing');
  expect(screen).toContain('NodeVersion v2-24 does not exist');
  expect(screen).toContain(`${await sinceOf(blocked)} UTC`);
  expect(screen).toContain('Create that NodeVersion, or set spec.nodeImage');
  expect(screen).toContain('steward reconcile scaling-group/gpu-workers');
}

async function expectToList(url, { id }) {
  await eventually(async () => {
    await ui.page.goto(url);
    await ui.page.getByRole('link', { name: id }).first().waitFor({ timeout: 10_000 });
    expect((await pageText()).match(/(keptn-workload|kpack-image|scaling-group)\/[\w/-]+/g)).toEqual([id]);
  });
}

test('the ready-made lists show each resource once, and can be narrowed to a namespace', async () => {
  await expectToList(ui.links.list('Retrying') + encodeURIComponent(' AND StewardNamespace="cf-workloads"'), retrying);
  await expectToList(ui.links.list('Blocked'), blocked);
  await screenshot('list');
});

test('a click in the list shows what is wrong, since when, and what to do', async () => {
  await ui.page.getByRole('link', { name: blocked.id }).click();
  await expectToExplainTheBlock(await ui.screenText());
  await screenshot('blocked');
});

test('the first screen also explains a retry and a deletion that hangs', async () => {
  expect(await ui.firstScreen(retrying.id)).toMatch(/Retrying: PassFailed[^]* UTC[^]*503[^]*Fix the system/);
  await screenshot('retrying');
  expect(await ui.firstScreen(deleting.id)).toMatch(/AwaitingFinalizers[^]* UTC[^]*example.com\/other[^]*Check the/);
});

test("a user's text stays text, and leaves room for the advice however long it is", async () => {
  const screen = await ui.firstScreen(suspended.id);
  expect(screen).toContain(MARKUP);
  expect(screen).toMatch(/Suspended[^]* UTC[^]*steward resume keptn-workload\/shop\/search/);
  expect(await ui.page.locator('[href$="/x"], [src$="/x"]').count()).toBe(0);
});

test("a workflow's current details add its next pass and recent passes", async () => {
  await ui.open(retrying.id, 'user-metadata');
  const details = () =>
    Promise.all(ui.page.frames().map((frame) => frame.locator('body').innerText())).then((texts) => texts.join('\n'));
  await eventually(
    async () =>
      expect(await details()).toMatch(
        /Phase: Retrying.* since [^]*503[^]*What to do: [^]*Next pass: .* UTC \(retry 1\)[^]*failed, after /,
      ),
    20_000,
  );
  await screenshot('details');
});

test('the timeline labels each step and timer', async () => {
  await ui.open('scaling-group/aws-workers');
  const labels = ['get NodeVersion aws', 'set the status of ScalingGroup', 'set workers to ami-00000002', 'next poll'];
  for (const label of labels) await eventually(async () => expect(await pageText()).toContain(label));
  await screenshot('timeline', 940);
  await ui.open(retrying.id);
  await eventually(async () => expect(await pageText()).toContain('retry 1'));
});

test("a policy's timeline labels the waves, the soak and the wait for an approval", async () => {
  // A policy that is new has nothing but the rollout on its timeline.
  const policy = world.managed('change-policy', ChangePolicy, { name: 'fleet' });
  await policy.delete();
  await policy.completes();
  await world.kubectl(['apply', '-f', path.join(EXAMPLES, 'change-policy.yaml')]);
  await policy.settles('Converged');
  examples.simulated.find(({ name }) => name === 'AWS').simulator.latency = 150;
  await world.handle(NodeVersion, { name: 'fleet' }).patch({ spec: { image: 'ami-00000003' } });
  const { id } = (await policy.reaches({ status: { phase: 'AwaitingApproval' } })).status.pendingApproval;
  await ui.open(policy.id);
  const expectLabel = (label) => eventually(async () => expect(await pageText()).toContain(label));
  await expectLabel(`wave main: waiting for the approval ${id}`);

  await toggleSteps();
  await policy.annotate({ [APPROVE]: id });
  await policy.reaches({ status: { phase: 'Idle' } });
  await ui.open(policy.id);
  const labels = ['wave canary: changing', 'wave canary: soaking for 5s', 'wave main: waiting', 'wave main: changing'];
  for (const label of labels) await expectLabel(label);
  await screenshot('rollout', 940);
  expect(await pageText()).not.toContain('get ChangePolicy');
  await toggleSteps();
});

test('the signal dialog forces a pass', async () => {
  const { page } = ui;
  await ui.open(blocked.id);
  await page.getByRole('button', { name: 'More Actions' }).click();
  await page.getByText('Send a Signal').filter({ visible: true }).click();
  const dialog = page.locator('dialog[open]');
  await dialog.locator('button:has(#signal-select)').click();
  await dialog.getByText('Forces a pass').click();
  await screenshot('signal');
  await dialog.getByRole('button', { name: 'Submit' }).click();
  await eventually(async () => expect((await blocked.status()).recent.at(-1).causes).toEqual(['forced']));
});

test('the first screen forgets a problem after its repair', async () => {
  await suspended.annotate({ 'kube-steward.io/suspend': null });
  await suspended.settles('Converged');
  // The run that shows the problem ends a moment after its last pass.
  await eventually(async () => expect(await suspended.notice()).toBeUndefined());
  const screen = await ui.firstScreen(suspended.id);
  expect(screen).toContain('"name": "search"');
  expect(screen).not.toMatch(/notice|Suspended/);
});

test('the first screen says the same after continue-as-new, and with no worker', async () => {
  const { runId } = await blocked.describe();
  while ((await blocked.describe()).runId === runId) await blocked.force();
  await steward.kill();
  await expectToExplainTheBlock(await ui.firstScreen(blocked.id));
});
