import { APP_GUID, DROPLET_GUID } from '../../../../controllers/kpack/kinds.ts';
import { apiError } from '../../../../infra/sandbox/simulators/cloud-foundry/index.ts';
import { selfSignedCertificate } from '../../../support/certificate.ts';
import { eventually } from '../../../support/eventually.ts';
import { CLIENT_SECRET, createApp, NEW, OLD, useCloudFoundry } from '../../../support/kpack.ts';
import { useWorld } from '../../../support/world.ts';

const world = useWorld();
const cf = useCloudFoundry();
const args = ['--controllers', 'kpack-image'];
const newApp = (options) => createApp(world, cf, options);
const images = (app) => Promise.all(app.sets.map((set) => set.image()));

beforeAll(() => world.namespace('cf-workloads'));

async function expectUntouched(app) {
  expect(app.sets.flatMap((set) => set.writes())).toEqual([]);
  expect(app.patches()).toEqual([]);
}

describe('with the CF API in a role of its own', () => {
  let stewards;
  /** Apps without a StatefulSet sleep for 30 s, so they start first and are looked at last. */
  const stopped = {};

  beforeAll(async () => {
    stewards = await Promise.all([
      world.startSteward({ args: [...args, '--roles', 'dispatcher,controller'] }),
      world.startSteward({
        args: [...args, '--roles', 'cloud-foundry'],
        env: { ...cf.environment, KUBECONFIG: '/nowhere' },
      }),
    ]);
    for (const name of ['idle', 'starting', 'pushed']) {
      stopped[name] = await newApp({ processes: [] });
      await stopped[name].rebase();
      await eventually(() => expect(stopped[name].dropletImage()).toBe(NEW));
    }
    stopped.starting.sets.push(await stopped.starting.addProcess('web'));
    await stopped.pushed.image.patch({ metadata: { labels: { [DROPLET_GUID]: 'newer' } }, spec: { tag: 'newer' } });
    await stopped.pushed.image.patchStatus({ latestBuildReason: 'CONFIG' });
    stopped.pushed.sets.push(await stopped.pushed.addProcess('web'));
  });
  afterAll(() => world.killStewards());

  test('a rebase patches the StatefulSet, sends exactly one PATCH, and is recorded', async () => {
    const app = await newApp();
    await app.rebase({ observedGeneration: 1 });
    await app.rollsOut();
    await app.image.force();
    expect(await images(app)).toEqual([NEW]);
    expect(app.patches()).toMatchObject([{ body: `{"image":"${NEW}"}`, status: 200 }]);
    expect(await app.image.events()).toMatchObject([{ type: 'Normal', reason: 'StackRolledOut', count: 1 }]);
    expect(app.image.writes().map(({ objectRef }) => [objectRef.apiVersion, objectRef.subresource])).toEqual([
      ['v1alpha2', undefined],
    ]);
  });

  test('a rollout that was cut short is undone if the Image goes back to the one before', async () => {
    const app = await newApp();
    await app.rebase();
    await app.rollsOut();
    cf.inject({ match: app.isPatch, reply: apiError('ServerError'), times: Infinity });
    await app.rebase({ latestImage: `${NEW}-next` });
    await app.image.settles('Retrying');
    expect(await images(app)).toEqual([`${NEW}-next`]);

    await app.rebase();
    cf.clearFaults();
    await app.rollsOut();
    expect([await images(app), app.dropletImage()]).toEqual([[NEW], NEW]);
  });

  test('a first 500 is followed by a second PATCH', async () => {
    const app = await newApp();
    cf.inject({ match: app.isPatch, reply: apiError('ServerError') });
    await app.rebase();
    await app.rollsOut();
    expect(app.patches().map(({ status }) => status)).toEqual([500, 200]);
  });

  test("the CF API's Retry-After is honoured, and its title and detail are shown", async () => {
    const app = await newApp();
    cf.inject({
      match: app.isPatch,
      reply: { ...apiError('ServiceUnavailable', 'Down for now'), headers: { 'retry-after': '900' } },
      times: Infinity,
    });
    await app.rebase();
    const { nextPassAt } = await app.image.settles('Retrying', {
      message: expect.stringMatching(/CF-ServiceUnavailable.*Down for now/),
    });
    expect(Date.parse(nextPassAt) - Date.now()).toBeGreaterThan(800_000);
  });

  test.each([['web'], [undefined]])(
    'two StatefulSets of process type %s stay unchanged until one is deleted',
    async (type) => {
      const app = await newApp({ processes: ['worker', type, type] });
      await app.rebase();
      await app.image.settles('Waiting', { reason: 'DeployInProgress' });
      await expectUntouched(app);
      await app.sets.pop().delete();
      await app.rollsOut();
      expect(await images(app)).toEqual([NEW, NEW]);
    },
  );

  test('an Image without the app label gets no workflow and changes nothing', async () => {
    const [foreign, later] = [await newApp({ labels: { [APP_GUID]: undefined } }), await newApp()];
    await foreign.rebase();
    await later.rebase();
    await later.rollsOut();
    await expect(foreign.image.describe()).rejects.toThrow(/not found/);
    await expectUntouched(foreign);
  });

  test.each([
    ['a build for several reasons', { latestBuildReason: 'BUILDPACK,STACK' }],
    ['a build under way', { conditions: [{ type: 'Ready', status: 'Unknown' }] }],
    ['a failed build', { conditions: [{ type: 'Ready', status: 'False' }] }],
  ])('%s is not rolled out', async (_, status) => {
    const app = await newApp();
    await app.image.settles('Converged');
    await app.rebase(status);
    expect((await app.image.force()).phase).toBe('Converged');
    await expectUntouched(app);
  });

  test.each([
    [APP_GUID, { labels: { [APP_GUID]: '' } }, {}],
    [DROPLET_GUID, { labels: { [DROPLET_GUID]: undefined } }, {}],
    ['status.latestImage', {}, { latestImage: '' }],
  ])('an empty %s blocks before any write', async (field, options, status) => {
    const app = await newApp(options);
    await app.rebase(status);
    await app.image.settles('Blocked', { reason: 'IncompleteImage', message: expect.stringContaining(field) });
    await expectUntouched(app);
  });

  test('a malformed Image blocks only itself, with an Event that names the field', async () => {
    const [broken, sound] = [await newApp(), await newApp()];
    await broken.rebase({ latestImage: { digest: 'abc' } });
    await sound.rebase();
    await sound.rollsOut();
    await broken.image.settles('Blocked', { reason: 'Malformed' });
    expect(await broken.image.events()).toMatchObject([
      { message: expect.stringContaining('status.latestImage: expected string') },
    ]);
  });

  test('the droplet stays as it is when a StatefulSet cannot be patched', async () => {
    const app = await newApp();
    await world.kubectl(['apply', '-f', '-'], denyUpdatesOf(app.sets[0].name));
    await eventually(() => expect(app.sets[0].annotate({ probe: `${Date.now()}` })).rejects.toThrow(/frozen/));
    await app.rebase();
    await app.image.settles('Retrying', { message: expect.stringContaining('frozen') });
    expect(app.patches()).toEqual([]);
  });

  describe('better than upstream', () => {
    test('an app with web and worker processes has both patched', async () => {
      const app = await newApp({ processes: ['web', 'worker'] });
      await app.rebase();
      await app.rollsOut();
      expect(await images(app)).toEqual([NEW, NEW]);
    });

    test("a push right after a rebase keeps the old image from the new push's droplet", async () => {
      const app = await newApp();
      await app.image.settles('Converged');
      await app.image.patch({ spec: { tag: 'a newer push' } });
      await app.rebase({ observedGeneration: 1 });
      await app.image.force();
      await expectUntouched(app);
    });

    test('a rollback is left alone by a forced pass, a restart, and kpack repeating its result', async () => {
      const app = await newApp();
      await app.rebase();
      await app.rollsOut();
      await app.sets.pop().delete();
      app.sets.push(await app.addProcess('web'));

      await app.rebase({ conditions: [{ type: 'Ready', status: 'Unknown' }] });
      await app.rebase();
      await stewards[0].stop();
      await stewards[0].start();
      await app.image.force();
      expect(await images(app)).toEqual([OLD]);
      expect(app.patches()).toHaveLength(1);
    });

    test("only the opi container's image changes, and no secret reaches a history or a log", async () => {
      const app = await newApp({ processes: [] });
      const set = await app.addProcess('web', {
        initContainers: [{ name: 'setup', image: OLD }],
        containers: [
          { name: 'sidecar', image: OLD },
          {
            name: 'opi',
            image: OLD,
            env: [{ name: 'VCAP_SERVICES', value: 'hunter2' }],
            resizePolicy: [{ resourceName: 'cpu', restartPolicy: 'NotRequired' }],
          },
        ],
      });
      const { spec } = await set.get();
      await app.rebase();
      await app.rollsOut();
      spec.template.spec.containers[1].image = NEW;
      expect((await set.get()).spec).toEqual(spec);

      const token = app.patches()[0].headers.authorization.split(' ')[1];
      const recorded = [await app.image.payloads(), ...stewards.map(({ daemon }) => daemon.log())].join();
      expect(recorded).toContain('"name":"sidecar"');
      for (const secret of ['hunter2', CLIENT_SECRET, token]) expect(recorded).not.toContain(secret);
    });

    test('an unknown droplet blocks, with an Event', async () => {
      const app = await newApp();
      cf.droplets.delete(app.droplet);
      await app.rebase();
      await app.image.settles('Blocked', { reason: 'DropletNotFound' });
      expect(await app.image.events()).toMatchObject([
        { type: 'Warning', message: expect.stringMatching(/CF-ResourceNotFound.*Droplet not found/) },
      ]);
    });

    test('an app without an opi container blocks, with an Event, until it has one', async () => {
      const app = await newApp({ processes: [] });
      const set = await app.addProcess('web', { containers: [{ name: 'main', image: OLD }] });
      await app.rebase();
      await app.image.settles('Blocked', { reason: 'AppContainerMissing' });
      expect(await app.image.events()).toMatchObject([{ type: 'Warning', message: expect.stringContaining(set.name) }]);
      expect(app.patches()).toEqual([]);

      await set.patch({ spec: { template: { spec: { containers: [{ name: 'opi', image: OLD }] } } } });
      await app.rollsOut();
    });

    test('a stopped app has its droplet updated', async () => {
      await stopped.idle.rollsOut();
      expect(stopped.idle.patches()).toHaveLength(1);
    });
  });

  test('an app that was starting during the rebase is patched after the wait', async () => {
    await stopped.starting.rollsOut();
    expect(await images(stopped.starting)).toEqual([NEW]);
    expect(stopped.starting.patches()).toHaveLength(1);
  });

  test('a newer push during that wait ends the pass', async () => {
    await stopped.pushed.image.settles('Converged');
    expect(await images(stopped.pushed)).toEqual([OLD]);
    expect((await stopped.pushed.image.get()).metadata.annotations).toBeUndefined();
  });
});

describe('settings', () => {
  const secure = useCloudFoundry({ tls: selfSignedCertificate() });
  afterEach(() => world.killStewards());

  test('while some are missing, Images block with their names and nothing is written', async () => {
    const namespace = await world.namespace();
    const env = { ...cf.environment, CF_IMAGES_NAMESPACE: namespace };
    const steward = await world.startSteward({ args, env: { ...env, CF_API_HOST: '' } });
    const [elsewhere, app] = [await newApp(), await newApp({ namespace })];
    await Promise.all([elsewhere.rebase(), app.rebase()]);
    await app.image.settles('Blocked', { reason: 'SettingMissing', message: expect.stringContaining('CF_API_HOST') });
    await expectUntouched(app);

    await steward.stop();
    await world.startSteward({ args, env });
    await app.rollsOut();
    await expectUntouched(elsewhere);
  });

  test('TLS is verified, unless CF_SKIP_TLS_VERIFY says otherwise', async () => {
    const namespace = await world.namespace();
    const env = { ...secure.environment, UAA_ENDPOINT: new URL(secure.url).host, CF_IMAGES_NAMESPACE: namespace };
    const steward = await world.startSteward({ args, env });
    const app = await createApp(world, secure, { namespace });
    await app.rebase();
    await app.image.settles('Retrying', { message: expect.stringContaining('certificate is not trusted') });
    expect(secure.calls).toEqual([]);

    await steward.stop();
    await world.startSteward({ args, env: { ...env, CF_SKIP_TLS_VERIFY: 'true' } });
    await app.rollsOut();
  });
});

function denyUpdatesOf(name) {
  const common = { apiVersion: 'admissionregistration.k8s.io/v1', metadata: { name } };
  const rule = {
    apiGroups: ['apps'],
    apiVersions: ['v1'],
    operations: ['UPDATE'],
    resources: ['statefulsets'],
    resourceNames: [name],
  };
  const validations = [{ expression: 'false', message: 'frozen' }];
  const items = [
    {
      ...common,
      kind: 'ValidatingAdmissionPolicy',
      spec: { matchConstraints: { resourceRules: [rule] }, validations },
    },
    { ...common, kind: 'ValidatingAdmissionPolicyBinding', spec: { policyName: name, validationActions: ['Deny'] } },
  ];
  return { apiVersion: 'v1', kind: 'List', items };
}
