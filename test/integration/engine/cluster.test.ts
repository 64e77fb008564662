import { writeFileSync } from 'node:fs';
import { createClusterActivities } from '../../../activities/kubernetes/activities.ts';
import { KubernetesClient } from '../../../activities/kubernetes/client.ts';
import { Connection } from '../../../activities/kubernetes/connection.ts';
import { loadKubeconfig } from '../../../activities/kubernetes/kubeconfig.ts';
import { StaleError } from '../../../resources/errors.ts';
import { kindKey } from '../../../resources/kind.ts';
import { Reflector } from '../../../workers/dispatcher/reflector.ts';
import { crdsOf } from '../../../workers/program/crds.ts';
import { Check } from '../../../workers/telemetry/health.ts';
import { createLogger } from '../../../workers/telemetry/log.ts';
import { TemporalClient } from '../../../workers/temporal/client.ts';
import { ensureSearchAttributes } from '../../../workers/temporal/search-attributes.ts';
import { Palette, widget } from '../../fixtures/widgets/controller.ts';
import { eventually } from '../../support/eventually.ts';
import { Relay } from '../../support/relay.ts';
import { useWorld } from '../../support/world.ts';

const world = useWorld({ crds: crdsOf([widget]) });
const idle = new AbortController().signal;
const call = { signal: idle, writeSignal: idle, checkDeadline() {} };
const addPalette = (namespace, name, colour = 'red') =>
  world.add(Palette, { metadata: { namespace, name }, spec: { colour } });

describe('guarded writes', () => {
  const kind = kindKey(Palette);
  const activities = () => createClusterActivities(world.api, { kinds: [Palette], configs: new Map(), scope: {} });
  const patch = { spec: { colour: 'stale' } };

  test.each([
    ['changed', (palette) => palette.patch({ spec: { colour: 'blue' } })],
    ['deleted', (palette) => palette.delete()],
    ['recreated', (palette) => palette.delete().then(() => addPalette('default', palette.name))],
  ])('a patch or a deletion of an object that was %s since it was read is stale', async (name, meddle) => {
    const palette = await addPalette('default', name);
    const base = (await palette.get()).metadata;
    await meddle(palette);
    await expect(activities().patch({ kind, base, patch }, call)).rejects.toBeInstanceOf(StaleError);
    await expect(activities().delete({ kind, base }, call)).rejects.toBeInstanceOf(StaleError);
    expect((await palette.get())?.spec.colour).toBe({ changed: 'blue', recreated: 'red' }[name]);
  });

  test('a create that runs twice is stale the second time, not failed', async () => {
    const draft = { metadata: { namespace: 'default', name: 'twice' }, spec: { colour: 'red' } };
    await activities().create({ kind, draft }, call);
    await expect(activities().create({ kind, draft }, call)).rejects.toBeInstanceOf(StaleError);
  });

  test("a label's value cannot widen a list", async () => {
    await (await addPalette('default', 'labelled')).patch({ metadata: { labels: { a: 'x', b: 'y' } } });
    const list = (labels) => activities().list({ kind, namespace: 'default', labels }, call);
    expect(await list({ a: 'x' })).toHaveLength(1);
    expect(await list({ a: 'x,b=y' })).toEqual([]);
  });
});

describe('the connection', () => {
  function connect(user, server = world.api.connection.server) {
    const cluster = { server, 'certificate-authority': 'pki/apiserver.crt' };
    const file = world.stack.workspace.path('own.kubeconfig');
    const contexts = [{ name: 'c', context: { cluster: 'c', user: 'u' } }];
    writeFileSync(
      file,
      JSON.stringify({
        clusters: [{ name: 'c', cluster }],
        users: [{ name: 'u', user }],
        contexts,
        'current-context': 'c',
      }),
    );
    return new Connection(() => loadKubeconfig(file));
  }
  const newToken = () => world.kubectl(['create', 'token', 'default']);

  test('is reused from one request to the next', async () => {
    const relay = await new Relay().listen(world.stack.workspace.ports.taken['kube-apiserver']);
    const connection = connect({ token: await newToken() }, `https://${relay.address}`);
    for (let i = 0; i < 30; i++) await connection.json({ path: '/api' });
    expect(relay.connections).toBeLessThanOrEqual(2);
    await connection.close();
    relay.close();
  });

  test('picks up a rotated token file after one refusal', async () => {
    writeFileSync(world.stack.workspace.path('token'), 'expired\n');
    const connection = connect({ tokenFile: 'token' });
    await expect(connection.json({ path: '/api' })).rejects.toThrow('Unauthorized');
    writeFileSync(world.stack.workspace.path('token'), await newToken());
    expect(await connection.json({ path: '/api' })).toMatchObject({ versions: ['v1'] });
    await connection.close();
  });
});

describe('a mirror', () => {
  let stop, running;
  afterEach(() => (stop.abort(), running));

  function startMirror(namespace, api = world.api, relistInterval = 3_600_000) {
    const seen = { colours: new Map(), lists: [] };
    const sink = {
      put: ({ object }) => seen.colours.set(`${namespace}/${object.metadata.name}`, object.spec.colour),
      remove: (key) => seen.colours.delete(key),
      keys: () => seen.colours.keys(),
    };
    const log = createLogger('silent');
    stop = new AbortController();
    const context = {
      api,
      log,
      check: new Check('watch', log),
      signal: stop.signal,
      relistInterval,
      onListed: (_, isRoutine) => seen.lists.push(isRoutine ? 'routine' : 'needed'),
    };
    running = new Reflector({ kind: Palette, namespace, store: sink }, context).run();
    return seen;
  }

  test('lists in pages, and then follows changes, whatever characters they hold', async () => {
    const namespace = await world.namespace();
    const palettes = await Promise.all(Array.from({ length: 520 }, (_, index) => addPalette(namespace, `p${index}`)));
    const pages = await Array.fromAsync(world.api.pages(Palette, { namespace }));
    expect(pages.map(({ items }) => items.length)).toEqual([500, 20]);

    const seen = startMirror(namespace);
    await eventually(() => expect(seen.colours.size).toBe(520));
    const colour = '青\u2028\n'.repeat(50_000);
    await palettes[0].delete();
    await palettes[1].patch({ spec: { colour } });
    await eventually(() => expect(seen.colours.get(`${namespace}/p1`) === colour).toBe(true));
    expect([seen.colours.size, seen.lists]).toEqual([519, ['needed']]);
  });

  test('lists again after its interval, and says that this list is routine', async () => {
    const seen = startMirror(await world.namespace(), world.api, 1);
    await eventually(() => expect(seen.lists.slice(0, 2)).toEqual(['needed', 'routine']));
  });

  test('lists again when its place in the watch has expired, and notices what went meanwhile', async () => {
    const namespace = await world.namespace();
    const [kept, gone] = [await addPalette(namespace, 'kept'), await addPalette(namespace, 'gone')];
    const { promise: held, resolve: release } = Promise.withResolvers();
    class SlowToWatch extends KubernetesClient {
      watch = (...args) => held.then(() => super.watch(...args));
    }
    const seen = startMirror(namespace, new SlowToWatch(world.api.connection));
    await eventually(() => expect(seen.colours.size).toBe(2));

    // A restarted API server knows nothing from before its start, and answers 410.
    const { resourceVersion } = (await gone.get()).metadata;
    await gone.delete();
    await kept.patch({ spec: { colour: 'blue' } });
    await world.stack.kubernetes.apiServer.stop();
    await world.stack.kubernetes.apiServer.start();
    await eventually(async () => {
      const events = await world.api.watch(
        Palette,
        { namespace },
        { resourceVersion, timeoutSeconds: 1, signal: stop.signal },
      );
      expect(await Array.fromAsync(events)).toMatchObject([{ type: 'ERROR', object: { code: 410 } }]);
    });

    release();
    await eventually(() => expect([...seen.colours]).toEqual([[`${namespace}/kept`, 'blue']]));
    expect(seen.lists).toEqual(['needed', 'needed']);
  });
});

describe('search attributes', () => {
  const registered = () =>
    world.temporal(
      async (_, { operatorService }) =>
        (await operatorService.listSearchAttributes({ namespace: 'default' })).customAttributes,
    );

  test('where Steward may not register them, it gives the command to run', async () => {
    class Unprivileged extends TemporalClient {
      call(action) {
        const operatorService = { addSearchAttributes: () => Promise.reject(new Error('Request unauthorized')) };
        return super.call((client) => action(client, { operatorService }));
      }
    }
    const temporal = new Unprivileged({ namespace: 'default', connection: { address: world.stack.temporal.address } });
    await expect(ensureSearchAttributes(temporal)).rejects.toThrow(
      'Run: temporal operator search-attribute create --namespace default --name StewardPhase --type Keyword --name StewardNamespace --type Keyword',
    );
    await temporal.close();
  });

  test('they are registered, and again after one is removed', async () => {
    const { client } = world.stack.temporal;
    await ensureSearchAttributes(client);
    await client.call((_, { operatorService }) =>
      operatorService.removeSearchAttributes({ namespace: 'default', searchAttributes: ['StewardPhase'] }),
    );
    await ensureSearchAttributes(client);
    expect(await registered()).toMatchObject({ StewardPhase: 2, StewardNamespace: 2 });
  });
});
