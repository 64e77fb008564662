/** What the commands show of change policies. The cluster starts without their CRD, and the tests run in order. */
import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { jest } from '@jest/globals';
import { dump, load } from 'js-yaml';
import { KubernetesClient } from '../../../../activities/kubernetes/client.ts';
import { steward } from '../../../../controllers/index.ts';
import { RECORD, VERDICTS } from '../../../../resources/change-policy/annotations.ts';
import { ChangePolicy } from '../../../../resources/change-policy/kind.ts';
import { APPROVE, SUSPEND } from '../../../../resources/object.ts';
import { crdsOf } from '../../../../workers/program/crds.ts';
import { runCommand } from '../../../support/commands.ts';
import { createGroup, createVersion, useClouds } from '../../../support/constellation.ts';
import { eventually } from '../../../support/eventually.ts';
import { scratchFolder } from '../../../support/program.ts';
import { createFleet, isHeld, wave } from '../../../support/rollouts.ts';
import { useWorld } from '../../../support/world.ts';

const controllerNamed = (name) => steward.controllers.filter((controller) => controller.name === name);
const world = useWorld({ crds: crdsOf(controllerNamed('scaling-group')) });
const { aws, ...clouds } = useClouds();
const { OLD, NEW } = aws;
const MISSING = aws.image(3);
let replica;

beforeAll(async () => {
  const env = { ...clouds.environment(), STEWARD_CLOUD_RATE_LIMIT: '1000' };
  replica = await world.startSteward({ args: ['--controllers', 'scaling-group,change-policy'], env });
});

function cli(line, env, program = steward) {
  const { kubernetes, temporal } = world.stack;
  return runCommand(program, line.split(' '), {
    env: { KUBECONFIG: kubernetes.kubeconfig, TEMPORAL_ADDRESS: temporal.address, ...env },
  });
}

/** Runs `rollout` in a program that has no controller, and with a Temporal that does not exist. */
async function rollout(line, env) {
  const TEMPORAL_ADDRESS = `127.0.0.1:${await world.stack.workspace.ports.take('nothing')}`;
  return cli(`rollout ${line}`, { TEMPORAL_ADDRESS, ...env }, { name: 'mine', controllers: [] });
}

const failure = (code, text) => ({ code, stderr: expect.stringContaining(text) });

function fileOf(content) {
  const file = path.join(scratchFolder('commands'), 'file.yaml');
  writeFileSync(file, dump(content));
  return file;
}

/** Returns the environment of a user who may do anything with these resources, and nothing else. */
async function userOf(name, resources) {
  const run = (line) => world.kubectl(line.split(' '));
  await run(`create serviceaccount ${name} -n default`);
  await run(`create clusterrole ${name} --verb * --resource ${resources.join(',')}`);
  await run(`create clusterrolebinding ${name} --clusterrole ${name} --serviceaccount default:${name}`);
  await eventually(() => run(`auth can-i list ${resources[0]} -A --as system:serviceaccount:default:${name}`));
  const config = load(readFileSync(world.stack.kubernetes.kubeconfig, 'utf8'));
  config.users[0].user.token = (await run(`create token ${name} -n default`)).trim();
  return { KUBECONFIG: fileOf(config) };
}

/** Has something happen once the next command has read a policy. */
function afterNextRead(act) {
  const spy = jest.spyOn(KubernetesClient.prototype, 'get').mockImplementationOnce(async function (...args) {
    spy.mockRestore();
    const policy = await this.get(...args);
    await act();
    return policy;
  });
}

test('without the CRD or a permission for it, the other commands work, and rollout says what is missing', async () => {
  const group = await createGroup(world, aws);
  await group.settles('Converged');
  const user = await userOf('operator', ['scalinggroups', 'nodeversions', 'events']);
  const only = { code: 0, stdout: `${group.id}\n`, stderr: '' };
  await eventually(async () => expect(await cli('get -A -o name', user)).toEqual(only));
  for (const line of ['wait', 'suspend --reason test', 'resume', 'reconcile'])
    expect([line, await cli(`${line} --all -A -o name`, user)]).toEqual([line, only]);
  expect(await cli('plan --all -A', user)).toMatchObject({ code: 0, stdout: '' });
  for (const line of ['get change-policy', 'rollout status'])
    expect(await cli(`__complete -- ${line} `, user)).toEqual({ code: 0, stdout: 'words\n', stderr: '' });
  const uninstall = await cli('uninstall --dry-run --controllers scaling-group,change-policy -o json', user);
  expect([uninstall.code, JSON.parse(uninstall.stdout).problems]).toEqual([0, []]);

  const missing = failure(3, 'the CRD changepolicies.kube-steward.io is not installed');
  for (const verb of ['status', 'approve', 'pause', 'resume'])
    expect(await rollout(`${verb} nodes`, user)).toMatchObject(missing);
});

describe('with the CRD', () => {
  let fleet, name, id;

  beforeAll(async () => {
    await world.stack.kubernetes.applyCrds(crdsOf(controllerNamed('change-policy')));
    const waves = [wave('canary', { soak: '1s' }), { name: 'main', approval: true }];
    fleet = await createFleet(world, aws, ['canary', 'main'], { waves });
    name = fleet.name;
  });

  test('an unknown policy, a policy that awaits nothing, and a wrong command line are errors', async () => {
    expect(await rollout('status absent')).toMatchObject(failure(3, 'ChangePolicy absent does not exist'));
    expect(await rollout(`approve ${name} --grace 0`)).toMatchObject(failure(3, 'awaits no approval; it is Idle'));
    expect(await rollout(`status ${name} --grace soon`)).toMatchObject(failure(2, 'Expected 0 to 1h'));
    expect(await cli(`approve change-policy/${name}`)).toMatchObject(failure(2, `steward rollout approve ${name}`));
    expect(await rollout(`status changepolicy.kube-steward.io/${name}`)).toMatchObject({ code: 0 });
    expect((await cli('__complete -- rollout pause ')).stdout).toBe(`words\n${name}\t\n`);
  });

  test('plan -f says that a policy would hold a change, and finds a mistake in a policy', async () => {
    const { metadata, ...version } = await fleet.version.get();
    const edited = fileOf({ ...version, metadata: { name: metadata.name }, spec: { image: NEW } });
    const held = await cli(`plan -f ${edited}`);
    expect(held.stdout).toContain(
      `Until then waiting, AwaitingRollout: ChangePolicy ${name} holds the change ${OLD} →`,
    );
    expect(held.code).toBe(7);

    const planPolicy = (cron) => {
      const spec = { controller: 'scaling-group', windows: [{ cron, duration: '1h' }] };
      const policy = {
        apiVersion: 'kube-steward.io/v1alpha1',
        kind: ChangePolicy.kind,
        metadata: { name: 'new' },
        spec,
      };
      return cli(`plan -f ${fileOf(policy)}`);
    };
    const refused = { code: 6, stdout: expect.stringContaining('InvalidPolicy: spec.windows[0].cron') };
    expect(await planPolicy('mondays')).toMatchObject(refused);
    expect(await planPolicy('0 9 * * 1')).toMatchObject({ code: 0, stdout: expect.stringContaining('be created') });
  });

  test('approve waits for the approval that an edit leads to, and refuses another ID', async () => {
    afterNextRead(() => fleet.version.want(NEW));
    const refused = await rollout(`approve ${name} --yes --id other --grace 1m`);
    expect(refused).toMatchObject(failure(1, 'the pending approval is not other'));
    ({ id } = (await fleet.policy.is('AwaitingApproval')).pendingApproval);
    expect(refused.stdout).toContain(`awaits the approval ${id}, for:\n  ${OLD} → ${NEW}\n`);
    expect(await rollout(`approve ${name}`)).toMatchObject(failure(2, 'add --yes'));
    expect((await fleet.policy.get()).metadata.annotations?.[APPROVE]).toBeUndefined();
  });

  test('status, get, describe and plan show the held change', async () => {
    const held = fleet.groups[1];
    const { code, stdout } = await rollout(`status change-policy/${name}`);
    expect(code).toBe(0);
    expect(stdout).toMatch(/is AwaitingApproval[^]*\ncanary +1 +0 +0 +1 +0\nmain +1 +1 +0 +0 +0\n/);
    expect(stdout).toMatch(new RegExp(`\nmain +held +${OLD} → ${NEW} +${held.name}\n`));
    expect(stdout).toContain(`mine rollout approve ${name} --id ${id}`);
    expect(await rollout(`status ${name} --watch --timeout 1s`)).toMatchObject(failure(5, 'it is AwaitingApproval'));

    await isHeld(held, 'approval');
    for (const verb of ['get', 'describe', 'plan'])
      expect((await cli(`${verb} ${held.id}`)).stdout).toContain(
        `ChangePolicy ${name} holds the change ${OLD} → ${NEW}`,
      );
  });

  test('pause and resume return once the policy has taken them in', async () => {
    const run = async (verb) => JSON.parse((await rollout(`${verb} ${name} -o json`)).stdout);
    expect(await run('pause')).toMatchObject({ policy: name, result: 'paused', phase: 'Paused' });
    expect(await run('pause')).toMatchObject({ result: 'unchanged', phase: 'Paused' });
    const phase = expect.stringMatching(/Progressing|AwaitingApproval/);
    expect(await run('resume')).toMatchObject({ result: 'resumed', phase });
  });

  test('after an approval, --watch exits with 0 at the end of the rollout', async () => {
    const { code, stdout } = await rollout(`approve ${name} --yes --id ${id} -o json`);
    const approved = { id, wave: 'main', changes: [{ from: OLD, to: NEW }] };
    expect([code, JSON.parse(stdout)]).toEqual([0, { policy: name, approved }]);
    expect((await fleet.policy.get()).status.pendingApproval).toBeUndefined();
    expect(await rollout(`status ${name} --watch --grace 0`)).toMatchObject({ code: 0 });
    expect(fleet.images()).toEqual([NEW, NEW]);
  });

  test('--watch exits with 6 at a halt, although the policy was still Idle when it began', async () => {
    afterNextRead(() => fleet.version.want(MISSING));
    const { code, stdout } = await rollout(`status ${name} --watch --grace 1m -o json`);
    const updates = stdout
      .trimEnd()
      .split('\n')
      .map((line) => JSON.parse(line));
    expect([code, updates[0].phase, updates.at(-1).phase]).toEqual([6, 'Idle', 'Halted']);
    const failed = { wave: 'canary', state: 'failed', from: NEW, to: MISSING, members: [fleet.groups[0].name] };
    expect(updates.at(-1).changes).toContainEqual(failed);
    expect(await rollout(`approve ${name} --yes --grace 0`)).toMatchObject(failure(6, 'it is Halted'));
  });

  test('an approval shows all its changes, or says how many it cannot show', async () => {
    const large = await createFleet(world, aws, [], { waves: [{ name: 'all', approval: true }] });
    const nodeVersion = await createVersion(world, NEW);
    const images = Array.from({ length: 12 }, (_, at) => `ami-000001${at + 10}`);
    const labels = { fleet: large.name };
    const groups = await Promise.all(images.map((image) => createGroup(world, aws, { nodeVersion, labels, image })));
    const { pendingApproval } = await large.policy.is('AwaitingApproval', { pendingApproval: { omitted: 2 } });
    const lines = images.map((image) => `  ${image} → ${NEW}\n`);

    const limited = await rollout(`approve ${large.name}`, await userOf('approver', ['changepolicies']));
    expect(limited.stdout).toContain(`${lines.slice(0, 10).join('')}  and 2 more, which cannot be shown\n`);
    expect(limited.stderr).toContain('you may not list scalinggroups');

    const { code, stdout } = await rollout(`approve ${large.name} --yes`);
    expect([code, stdout]).toEqual([
      0,
      expect.stringContaining(`${pendingApproval.id}, for:\n${lines.join('')}Change`),
    ]);
    await eventually(() => expect(new Set(groups.map((group) => group.launches()))).toEqual(new Set([NEW])));
  });

  test('with Steward stopped, no command believes a status that is older than the spec', async () => {
    const { policy } = await createFleet(world, aws, [], {});
    await policy.is('Idle');
    await replica.stop();
    const stale = failure(5, 'has not looked at its current spec');
    expect(await rollout(`pause ${policy.name} --timeout 1s`)).toMatchObject(stale);
    expect((await policy.get()).spec.paused).toBe(true);
    expect(await rollout(`status ${policy.name} --watch --grace 0 --timeout 1s`)).toMatchObject(stale);
    expect(await rollout(`resume ${policy.name} --no-wait`)).toMatchObject({ code: 0 });
    await policy.annotate({ [SUSPEND]: 'incident' });
    expect(await rollout(`status ${policy.name} --watch`)).toMatchObject(failure(8, 'suspended: incident'));
  });

  test("uninstall removes the members' annotations", async () => {
    const [canary] = fleet.groups;
    await canary.annotate({ 'example.com/other': 'stays' });
    const { code, stdout } = await cli('uninstall');
    const removal = `${canary.id} lost the annotation ${RECORD} and the annotation ${VERDICTS}\n`;
    expect([code, stdout]).toEqual([0, expect.stringContaining(removal)]);
    expect((await canary.get()).metadata.annotations).toEqual({ 'example.com/other': 'stays' });
  });
});
