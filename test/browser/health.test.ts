/** Breaks each built-in controller in each way, and looks for it on the object, in the CLI, in alerts and in the UI. */
import { steward } from '../../controllers/index.ts';
import { STATUS } from '../../resources/health.ts';
import { STORAGE } from '../support/bundles.ts';
import { useRepositories } from '../support/catalogs.ts';
import { runCommand } from '../support/commands.ts';
import { useClouds } from '../support/constellation.ts';
import { eventually } from '../support/eventually.ts';
import { useExtensions } from '../support/extensions.ts';
import { argoCdHealth, fluxHealth } from '../support/gitops.ts';
import { useCloudFoundry } from '../support/kpack.ts';
import { startPrometheus } from '../support/prometheus.ts';
import { useTemporalUi } from '../support/temporal-ui.ts';
import { useWorld } from '../support/world.ts';
import { catalogd, catalogsWithoutSettings } from './breakages/catalogd.ts';
import { changePolicy } from './breakages/change-policy.ts';
import { constellation } from './breakages/constellation.ts';
import { keptn } from './breakages/keptn.ts';
import { kpack, kpackWithoutSettings } from './breakages/kpack.ts';
import { kuberpak } from './breakages/kuberpak.ts';
import { operatorController } from './breakages/operator-controller.ts';

const world = useWorld();
const [clouds, cf, extensions] = [useClouds(), useCloudFoundry(), useExtensions(world)];
const setting = { world, clouds, cf, bundles: extensions, extensions, repository: useRepositories(world) };
const ui = useTemporalUi(world);
let replica, prometheus;

/**
 * Each row has:
 *
 * - `shows`: the phase, the reason and a part of the message. With `deleting`, they are those of the cleanup.
 * - `cause(setting)`: breaks something, and returns the `resource` and its `repair`. `unwatched` means that Steward
 *   cannot see the repair, so a person would force a pass. `alsoBroken` lists other resources' controllers and phases.
 */
const TABLE = [
  ['while settings are missing', [kpackWithoutSettings, ...catalogsWithoutSettings], restartWithSettings],
  [
    'with all settings',
    [...keptn, ...kpack, ...constellation, ...catalogd, ...kuberpak, ...operatorController, ...changePolicy],
    () => {},
  ],
];

async function restartWithSettings() {
  await replica.stop();
  const address = `127.0.0.1:${await world.stack.workspace.ports.take('catalogs')}`;
  const catalogs = { STEWARD_CATALOG_ADDRESS: address, STEWARD_CATALOG_URL: `http://${address}` };
  Object.assign(replica.daemon.spec.env, cf.environment, catalogs);
  await replica.start();
}

function command(...words) {
  const { kubernetes, temporal } = world.stack;
  return runCommand(steward, words, { env: { KUBECONFIG: kubernetes.kubeconfig, TEMPORAL_ADDRESS: temporal.address } });
}

/** What the lifecycle has written on the object, in one form for conditions and the annotation. */
function troubleOn({ metadata, status }) {
  const annotation = metadata.annotations?.[STATUS];
  if (annotation) return JSON.parse(annotation);
  const [condition, ...more] = status?.conditions?.filter(({ type }) => /^(Stalled|Reconciling)$/.test(type)) ?? [];
  expect(more).toEqual([]);
  if (!condition) return undefined;
  expect(condition).toMatchObject({ status: 'True', observedGeneration: metadata.generation });
  const { type, reason, message } = condition;
  return { phase: type === 'Stalled' ? 'Blocked' : reason === 'PassFailed' ? 'Retrying' : 'Waiting', reason, message };
}

const verdictsOn = async (object) => [(await argoCdHealth(object)).status, await fluxHealth(object)];
const controllerOf = ({ id }) => id.split('/')[0];
const phaseOf = ({ shows: [phase], deleting }) => (deleting ? 'Deleting' : phase);
const unconverged = (labels = '') => prometheus.query(`steward_resources{phase!="Converged"${labels}} > 0`);

/** Lets every check end before it throws, so that none is still using the browser in the next test. */
const allOf = (checks) => Promise.allSettled(checks).then(() => Promise.all(checks));

beforeAll(async () => {
  await Promise.all(['cf-workloads', 'steward-system', STORAGE].map((name) => world.namespace(name)));
  // A pending revision must not be taken for an abandoned one, however long the tests take.
  const helm = { STEWARD_HELM_PROGRAM: extensions.program, STEWARD_HELM_TIMEOUT: '30m' };
  const env = { ...clouds.environment(), ...helm, STEWARD_COMPARE_INTERVAL: '2s' };
  const args = ['--controllers', steward.controllers.map(({ name }) => name).join()];
  // With a fixed port, the catalog server's URL would have a default.
  replica = await world.startSteward({ args, env: { ...env, STEWARD_CATALOG_ADDRESS: '127.0.0.1:0' } });
  prometheus = await startPrometheus(world.stack.workspace, { dispatcher: replica.url });
});

describe.each(TABLE)('%s', (_, rows, repairAll) => {
  beforeAll(() => Promise.all(rows.map(async (row) => Object.assign(row, await row.cause(setting)))));

  test.each(rows)('$what is shown as broken in all four places', async (row) => {
    const { resource, deleting } = row;
    const [cause, reason, text] = row.shows;
    const [controller, phase, message] = [controllerOf(resource), phaseOf(row), expect.stringContaining(text)];

    await resource.settles(phase, { reason, message });

    async function outsideTheUi() {
      const object = await resource.get();
      expect(troubleOn(object)).toEqual({ phase: cause, reason, message });
      expect(await verdictsOn(object)).toEqual(
        cause === 'Blocked' ? ['Degraded', 'Failed'] : ['Progressing', 'InProgress'],
      );

      await eventually(async () => {
        const { items } = JSON.parse((await command('get', controller, '-A', '-o', 'json')).stdout);
        expect(items.find(({ workflowId }) => workflowId === resource.id)).toMatchObject({ phase, reason, message });
      });

      const alike = rows.flatMap((one) => [[controllerOf(one.resource), phaseOf(one)], ...(one.alsoBroken ?? [])]);
      const value = alike.filter((one) => one[0] === controller && one[1] === phase).length;
      const labels = `,controller="${controller}",phase="${phase}"`;
      await eventually(async () => expect(await unconverged(labels)).toMatchObject([{ value }]));
      const alertname = phase === 'Waiting' ? 'StewardResourcesDoNotConverge' : `StewardResourcesStay${phase}`;
      await prometheus.fires({ alertname, controller });
    }

    async function inTheUi() {
      const screen = await ui.firstScreen(resource.id);
      for (const part of [deleting ? 'Deleting' : phase, reason, text, 'whatToDo']) expect(screen).toContain(part);
      expect(screen).toMatch(/since.*\d\d:\d\d:\d\d UTC/);
    }

    await allOf([outsideTheUi(), eventually(inTheUi)]);
  });

  test('wait fails for each blocked resource', async () => {
    for (const { resource } of rows.filter((row) => phaseOf(row) === 'Blocked')) {
      expect([resource.id, (await command('wait', resource.id)).code]).toEqual([resource.id, 6]);
    }
  });

  test('another pass with the same cause writes nothing to the object', async () => {
    const versionOf = async ({ what, resource }) => [what, (await resource.get()).metadata.resourceVersion];
    const before = await Promise.all(rows.map(versionOf));
    await Promise.all(rows.map(({ resource }) => resource.force()));
    expect(await Promise.all(rows.map(versionOf))).toEqual(before);
  });

  describe('after the repair', () => {
    beforeAll(async () => {
      await repairAll();
      const repair = async ({ resource, deleting, unwatched, ...row }) => {
        await row.repair?.();
        if (!unwatched) return;
        // An admission policy stays in force for a moment after it is deleted.
        await eventually(async () => {
          if (!deleting) return expect(await resource.force()).toMatchObject({ phase: 'Converged' });
          if (await resource.get()) await resource.workflow((handle) => handle.signal('reconcile'));
          await eventually(async () => expect(await resource.get()).toBeUndefined(), 2000);
        });
      };
      await Promise.all(rows.map(repair));
    });

    test.each(rows)('$what is shown as broken nowhere', async ({ resource, deleting, shows: [, reason] }) => {
      await (deleting ? resource.completes() : resource.settles('Converged'));

      async function outsideTheUi() {
        const object = await resource.get();
        expect(object && troubleOn(object)).toBeUndefined();
        expect(object && (await verdictsOn(object))).toEqual(deleting ? undefined : ['Healthy', 'Current']);
        expect((await command('wait', resource.id)).code).toBe(deleting ? 3 : 0);

        const controller = controllerOf(resource);
        await eventually(async () => expect(await unconverged(`,controller="${controller}"`)).toEqual([]));
        await prometheus.clears({ controller });
      }

      async function inTheUi() {
        const screen = await ui.firstScreen(resource.id);
        expect(screen).toContain(resource.id);
        expect(screen).not.toMatch(new RegExp(`whatToDo|${reason}`));
      }

      await allOf([outsideTheUi(), eventually(inTheUi)]);
    });
  });
});

test.each(steward.controllers)('the table has each reason that $name gives advice for', ({ name, advice }) => {
  const own = TABLE.flatMap(([, rows]) => rows.filter(({ resource }) => controllerOf(resource) === name));
  expect(own.map(({ shows: [, reason] }) => reason)).toEqual(
    expect.arrayContaining(['PassFailed', ...Object.keys(advice)]),
  );
});
