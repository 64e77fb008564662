import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { jest } from '@jest/globals';
import { v1 } from '../../../controllers/catalogd/v1.ts';
import { NodeVersion } from '../../../controllers/constellation/kinds.ts';
import { steward } from '../../../controllers/index.ts';
import { KeptnWorkload } from '../../../controllers/keptn/kinds.ts';
import { kindId } from '../../../resources/kind.ts';
import { crdsOf } from '../../../workers/program/crds.ts';
import { Crd } from '../../support/bundles.ts';
import { eventually } from '../../support/eventually.ts';
import { REFERENCE } from '../../support/keptn.ts';
import { useWorld } from '../../support/world.ts';
import { Access } from '../support/access.ts';
import { useOutside } from '../support/outside.ts';
import { editAll, Population } from '../support/population.ts';
import { deleteDatabase, Etcd, idOf, isNotReady, startCluster, whileDead, whileFrozen } from '../support/servers.ts';
import { underEdits } from '../support/stream.ts';

jest.setTimeout(300_000);

const WITH_CLUSTER = ['dispatcher', 'controller', 'registry', 'helm'];
const WITHOUT_CLUSTER = ['cloud', 'cloud-foundry'];
const ROLES = [...WITH_CLUSTER, ...WITHOUT_CLUSTER];
/** Each of their edits runs Helm, which makes every outage take longer. */
const EXTENSIONS = process.env.FAULTS === 'all' ? 3 : 0;
const CRDS = crdsOf(steward.controllers);

const world = useWorld();
const outside = useOutside(world);
/** One process for each role. */
const fleet = {};
let population, access;

async function start(roles, env) {
  const KUBECONFIG = roles.some((role) => WITH_CLUSTER.includes(role)) ? access.byFile : '/nowhere';
  const STEWARD_CLUSTER_ID = await idOf(world);
  return world.startSteward({
    args: ['--roles', roles.join(), ...outside.args],
    env: { ...outside.env, KUBECONFIG, STEWARD_CLUSTER_ID, STEWARD_COMPARE_INTERVAL: '10s', ...env },
  });
}

async function deploy(roles, env) {
  await Promise.all(roles.map(async (role) => (await fleet[role]?.stop(), (fleet[role] = await start([role], env)))));
  outside.replica = fleet.registry;
}

async function expectToSurvive(outage, members = population.members) {
  await underEdits(members, outage);
  await population.converges();
}

beforeAll(async () => {
  access = await Access.grant(world);
  population = await Population.prepare(outside, {
    workload: 131 - EXTENSIONS,
    app: 30,
    aws: 9,
    gcp: 9,
    azure: 9,
    extension: EXTENSIONS,
    policy: 0,
    others: 3,
  });
  expect(population.members).toHaveLength(200);
  // The first start builds the workflow bundle.
  await deploy(['dispatcher']);
  await deploy(ROLES.slice(1));
  for (const member of population.members) await member.edit(0);
  await population.converges();
});
afterEach(() => access.link.restore());
afterAll(() => access?.link.close());

describe('Steward', () => {
  test.each(ROLES)('kill -9 of the role %s', (role) =>
    expectToSurvive((round) => whileDead([fleet[role].daemon], round)),
  );

  test('workers frozen with SIGSTOP, and resumed after another took over', async () => {
    const workers = ROLES.slice(1);
    // The frozen workers' polls are still open, so they are handed the steps of these edits.
    const contested = population.rank(0);
    const standby = await whileFrozen(
      workers.map((role) => fleet[role].daemon),
      async () => {
        await editAll(contested);
        outside.replica = await start(workers);
        await population.converges(contested);
        await editAll(contested);
        await expectToSurvive((round) => round(), population.without(contested));
        return outside.replica;
      },
    ).finally(() => (outside.replica = fleet.registry));

    await standby.stop();
    await expectToSurvive((round) => round(), population.without(contested));
  });
});

describe('Temporal', () => {
  const isDown = (round) => Promise.all([round(), isNotReady(fleet.dispatcher, 'Temporal: unreachable')]);

  test('restarted', () => expectToSurvive((round) => whileDead([world.stack.temporal.server], () => isDown(round))));

  test('its database deleted', async () => {
    const idle = population.of('aws').at(-1);
    const versions = outside.clouds.aws.versionCount(idle.groupId);
    await expectToSurvive(
      (round) =>
        whileDead([world.stack.temporal.server], async () => {
          deleteDatabase(world.stack.temporal);
          await isDown(round);
        }),
      population.without([idle]),
    );
    expect(await idle.status()).toMatchObject({ passes: 1, recent: [{ causes: ['found without a workflow'] }] });
    expect(outside.clouds.aws.versionCount(idle.groupId)).toBe(versions);
  });

  const resetTo = (place) => async (member) => {
    const { runId } = await member.describe();
    const tasks = (await member.history(runId)).filter((event) => event.workflowTaskCompletedEventAttributes);
    await world.temporal((client) =>
      client.workflowService.resetWorkflowExecution({
        namespace: 'default',
        workflowExecution: { workflowId: member.id, runId },
        workflowTaskFinishEventId: tasks.at(place).eventId,
        requestId: randomUUID(),
      }),
    );
  };

  test.each([
    ['terminated', (member) => member.workflow((handle) => handle.terminate())],
    ['cancelled', (member) => member.workflow((handle) => handle.cancel())],
    ['reset to their first task', resetTo(0)],
    ['reset to their last task', resetTo(-1)],
  ])('workflows %s from outside', async (_, meddle) => {
    // No later edit comes to the help of these.
    const [busy, idle] = [population.rank(0), population.rank(1)];
    const strike = async (member) => {
      const { runId } = await member.describe();
      if (busy.includes(member)) await member.edit();
      await eventually(() => meddle(member));
      await eventually(async () => expect((await member.describe()).runId).not.toBe(runId));
    };
    const struck = [...busy, ...idle];
    await expectToSurvive(() => Promise.all(struck.map(strike)), population.without(struck));
  });
});

describe('Kubernetes', () => {
  const relists = () => fleet.dispatcher.metric('steward_watch_restarts_total', kindId(KeptnWorkload));

  /** The dispatcher loses its watches and sees no outage, so it tries to go on from where it was. */
  const behindItsBack = (work) =>
    whileFrozen([fleet.dispatcher.daemon], () => {
      access.link.cut();
      access.link.restore();
      return work();
    });

  test('the API server restarted', () =>
    expectToSurvive(async (round) => {
      await whileDead([world.stack.kubernetes.apiServer], () => isNotReady(fleet.dispatcher, 'API server'));
      await round();
    }));

  test('watches that stall silently', async () => {
    const { strikes } = access.link;
    await expectToSurvive((round) => (access.link.stall(), round()));
    expect(access.link.strikes).toBeGreaterThan(strikes);
  });

  test('etcd compacted past the watches', async () => {
    const before = await relists();
    await expectToSurvive((round) =>
      behindItsBack(async () => {
        await round();
        await new Etcd(world.stack).compact();
        // Its cache would still serve what etcd has dropped.
        await whileDead([world.stack.kubernetes.apiServer]);
      }),
    );
    expect(await relists()).toBeGreaterThan(before);
  });

  test('etcd restored to an earlier snapshot', async () => {
    const etcd = new Etcd(world.stack);
    const [halfDone, reverted, rewritten] = [0, 1, 2].map((index) => population.rank(index));

    // The snapshot has these edits, and nothing of the passes that answer them.
    const restore = await whileFrozen([fleet.controller.daemon], () => editAll(halfDone).then(() => etcd.snapshot()));
    const saved = population.members.map((member) => [member, { release: member.release, exists: member.exists }]);
    await etcd.advance(1000);
    await editAll([...reverted, ...rewritten]);
    await expectToSurvive((round) => round(), population.without([...halfDone, ...reverted, ...rewritten]));

    await behindItsBack(async () => {
      await restore();
      // A droplet is written only for a new build, which kpack makes again since it has lost the last one.
      const rebuilt = saved.filter(([member, { release }]) => member.family === 'app' && member.release !== release);
      for (const [member, state] of saved) Object.assign(member, state);
      // The generations that were handled come again, with other specs.
      for (const member of new Set([...rewritten, ...rebuilt.map(([app]) => app)]))
        await member.edit(member.release + 2);
    });
    await population.converges();
  });

  test('a ServiceAccount token rotated', () => expectToSurvive((round) => access.rotate().then(round)));

  test("an exec plugin's token expired", async () => {
    await deploy(WITH_CLUSTER, { KUBECONFIG: access.byPlugin });
    await expectToSurvive((round) => access.rotate().then(round));
  });

  test('CRDs deleted and installed again', async () => {
    // One is managed and has a finalizer; the other is followed.
    const names = [v1.kind, NodeVersion].map(kindId);
    const [catalogs, groups] = [population.of('catalog'), population.of('aws', 'gcp', 'azure')];
    const extensions = population.of('extension');
    const reinstall = async () => {
      await Promise.all(names.map((name) => world.handle(Crd, { name }).delete()));
      await Promise.all(names.map((name) => world.handle(Crd, { name }).vanishes()));
      for (const catalog of catalogs) catalog.exists = false;
      await Promise.all([population.converges(catalogs), population.settles('Blocked', groups)]);
      for (const catalog of catalogs) await catalog.expectRemoved();

      for (const crd of CRDS.filter(({ metadata }) => names.includes(metadata.name))) await world.add(Crd, crd);
      await editAll(catalogs);
      for (const group of groups) await group.edit(group.release);
      await editAll(extensions);
    };
    await expectToSurvive(reinstall, population.without([...catalogs, ...groups, ...extensions]));
  });
});

describe.each([
  ['the registry', 'registry', ['alphaCatalog', 'catalog', 'bundle', 'extension']],
  ['a cloud', 'aws', ['aws']],
  ['the CF API', 'cf', ['app']],
])('%s', (_, name, families) => {
  test.each([
    ['down', 'cut'],
    ['hanging', 'hang'],
  ])('%s, which holds up nothing else', async (_state, fault) => {
    const [link, stuck] = [outside.links[name], population.of(...families)];
    const { strikes } = link;
    link[fault]();
    await editAll(stuck);
    await eventually(() => expect(link.strikes).toBeGreaterThan(strikes));

    await underEdits(population.without(stuck), async () => {});
    await population.converges(population.without(stuck));
    for (const member of stuck) await expect(member.verify()).rejects.toThrow('is not at release');

    link.restore();
    await population.converges();
  });
});

test('a second cluster on the same Temporal namespace is refused', async () => {
  const second = await startCluster(CRDS);
  const intruders = [];
  try {
    const [twin] = population.of('workload');
    await second.api.create(KeptnWorkload, {
      metadata: twin.ref,
      spec: { app: 'shop', version: 'x', resourceReference: REFERENCE },
    });
    for (const [roles, KUBECONFIG] of [
      [WITH_CLUSTER, second.stewardKubeconfig],
      [WITHOUT_CLUSTER, '/nowhere'],
    ]) {
      const env = { ...outside.env, KUBECONFIG, STEWARD_CLUSTER_ID: second.id };
      intruders.push(await world.startSteward({ args: ['--roles', roles.join()], env, wait: false }));
    }
    const refusal = `the namespace default serves another cluster, ${await idOf(world)}, and this one is ${second.id}`;
    for (const intruder of intruders) await isNotReady(intruder, refusal);

    await expectToSurvive((round) => round());
    const pollers = (await Promise.all(ROLES.slice(1).map(pollersOf))).flat();
    expect(pollers).toContain(fleet.cloud.daemon.pid);
    for (const { daemon } of intruders) {
      expect(daemon.log()).toContain(refusal);
      expect(pollers).not.toContain(daemon.pid);
    }
    expect(await intruders[0].metric('steward_signals_total')).toBe(0);
    expect(readFileSync(second.auditLog, 'utf8')).toBe('');
  } finally {
    await Promise.all([second.stop(), ...intruders.map((intruder) => intruder.kill())]);
  }
});

/** The IDs of the processes that have lately asked for a role's tasks. */
async function pollersOf(role) {
  const [name, taskQueueType] = role === 'controller' ? ['steward', 1] : [`steward-${role}`, 2];
  const { pollers } = await world.temporal((client) =>
    client.workflowService.describeTaskQueue({ namespace: 'default', taskQueue: { name }, taskQueueType }),
  );
  return pollers.map(({ identity }) => parseInt(identity));
}
