import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { SERVED } from '../../../../controllers/catalogd/catalog.ts';
import { NAME_LABEL } from '../../../../controllers/catalogd/kinds.ts';
import { v1 } from '../../../../controllers/catalogd/v1.ts';
import { v1alpha1 } from '../../../../controllers/catalogd/v1alpha1.ts';
import { SUSPEND } from '../../../../resources/object.ts';
import {
  CONTROLLERS,
  createCatalog,
  holds,
  lose,
  storedContentOf,
  storeOf,
  useRepositories,
} from '../../../support/catalogs.ts';
import { selfSignedCertificate } from '../../../support/certificate.ts';
import { eventually } from '../../../support/eventually.ts';
import { node } from '../../../support/program.ts';
import { Relay } from '../../../support/relay.ts';
import { useWorld } from '../../../support/world.ts';

const URL = 'https://catalogs.example';
const HELD = { finalizers: ['example.test/held'] };
/** The first blob is the image's configuration. */
const STALLED_LAYER = { match: /GET .*blobs/, after: 1, effect: 'stall' };

const env = {
  STEWARD_CATALOG_URL: URL,
  STEWARD_GLOBAL_PULL_SECRET: 'steward-system/global',
  STEWARD_LOG_LEVEL: 'debug',
};

const world = useWorld();
const repository = useRepositories(world);
const create = (...args) => createCatalog(world, ...args);
const watching = new AbortController();
/** Every state of every v1alpha1 catalog. */
const seen = [];
/** `far` reaches the API server and Temporal through the relays. */
let control, near, far, relays;

/** Leaves out the CRD's default status, which a catalog has until its first pass. */
const statusesOf = ({ name }) =>
  seen.flatMap(({ metadata, status }) => (metadata.name === name && status.phase ? status : []));
const phasesOf = (catalog) =>
  statusesOf(catalog).flatMap(({ phase }, index, all) => (phase === all[index - 1]?.phase ? [] : phase));
const onBoth = (check) => Promise.all([near, far].map(check));
const serves = (catalog, { text }) =>
  onBoth(async (replica) => expect(await catalog.from(replica)).toMatchObject({ status: 200, text }));
const isUnknown = (catalog) => onBoth(async (replica) => expect((await catalog.from(replica)).status).toBe(404));
const isStored = (push, stored = true) =>
  eventually(() => expect([holds(near, push), holds(far, push)]).toEqual([stored, stored]));
const failsAgain = async (catalog) => {
  const { passes } = await catalog.status();
  await eventually(async () => expect((await catalog.status()).passes).toBeGreaterThan(passes + 1));
};

function putSecret(name, auths) {
  const stringData = { '.dockerconfigjson': JSON.stringify({ auths }) };
  const secret = { apiVersion: 'v1', kind: 'Secret', type: 'kubernetes.io/dockerconfigjson', stringData };
  return world.kubectl(['apply', '-f', '-'], { ...secret, metadata: { namespace: 'steward-system', name } });
}

/** A catalog that has converged on its first push. */
async function served(dialect, name, image, metadata) {
  const repo = await repository(name);
  const first = await repo.push('1');
  const catalog = await create(dialect, name, { ref: repo.ref, ...image }, metadata);
  await catalog.shows(first);
  await catalog.settles('Converged');
  return { repo, first, catalog };
}

beforeAll(async () => {
  const { workspace, kubernetes } = world.stack;
  relays = await Promise.all(
    ['kube-apiserver', 'temporal'].map((name) => new Relay().listen(workspace.ports.taken[name])),
  );
  const relayed = { KUBECONFIG: workspace.path('relayed.kubeconfig'), TEMPORAL_ADDRESS: relays[1].address };
  const kubeconfig = readFileSync(kubernetes.stewardKubeconfig, 'utf8');
  writeFileSync(relayed.KUBECONFIG, kubeconfig.replace(/127\.0\.0\.1:\d+/, relays[0].address));
  await world.namespace('steward-system');
  await putSecret('global', {});

  const start = (roles, more) =>
    world.startSteward({ args: [...CONTROLLERS, '--roles', roles], env: { ...env, ...more } });
  control = await start('dispatcher,controller');
  [near, far] = await Promise.all([start('registry'), start('registry', relayed)]);

  const { resourceVersion } = (await world.api.pages(v1alpha1.kind, {}).next()).value.metadata;
  const range = { resourceVersion, timeoutSeconds: 3600, signal: watching.signal };
  const events = await world.api.watch(v1alpha1.kind, {}, range);
  void Array.fromAsync(events, ({ object }) => seen.push(object)).catch(() => {});
});
afterAll(() => {
  watching.abort();
  for (const relay of relays) relay.close();
});

describe('v1alpha1', () => {
  test.concurrent('a catalog goes from Pending through Unpacking to Unpacked, with its spec untouched', async () => {
    const { repo, first, catalog } = await served(v1alpha1, 'first');
    const { metadata, spec, status } = await catalog.get();
    expect(metadata).toMatchObject({
      generation: 1,
      finalizers: ['catalogd.operatorframework.io/delete-server-cache'],
      annotations: { [SERVED]: first.image },
    });
    expect(spec).toEqual({ source: { type: 'image', image: { ref: repo.ref } } });
    expect(status).toMatchObject({
      contentURL: `${URL}/catalogs/first/all.json`,
      observedGeneration: 1,
      resolvedSource: { type: 'image', image: { ref: repo.ref, resolvedRef: first.image } },
    });
    const unpacked = { status: 'True', reason: 'UnpackSuccessful', message: '' };
    await eventually(() => expect(statusesOf(catalog).at(-1).conditions).toMatchObject([unpacked]));
    expect(statusesOf(catalog)).toMatchObject([
      { phase: 'Pending', conditions: [{ type: 'Unpacked', status: 'False', reason: 'UnpackPending' }] },
      { phase: 'Unpacking', conditions: [{ status: 'False', reason: 'Unpacking' }] },
      { phase: 'Unpacking' },
      { phase: 'Unpacked', conditions: [unpacked, { type: 'Reconciling', reason: 'Progressing' }] },
      { phase: 'Unpacked', conditions: [unpacked] },
    ]);
  });

  test.concurrent('an unchanged poll is one timer, one activity and one HEAD, and moves only its time', async () => {
    const { repo, first, catalog } = await served(v1alpha1, 'polled', { pollInterval: '2s' });
    await isStored(first);
    const { headers } = await catalog.from(near);
    /** Counts between two polls. */
    const count = async (atLeast) =>
      eventually(async () => {
        const status = await catalog.status();
        expect(status.phase).toBe('Converged');
        expect(status.passes).toBeGreaterThanOrEqual(atLeast);
        const requests = repo.proxy.requests.length;
        expect(await catalog.status()).toEqual(status);
        return { ...status, requests };
      });
    const before = await count((await catalog.status()).passes + 1);
    const after = await count(before.passes + 2);

    const polls = after.passes - before.passes;
    expect(after.recent.slice(-polls).map(({ causes }) => causes)).toEqual(Array(polls).fill(['poll']));
    expect(repo.proxy.takeLog().slice(before.requests, after.requests)).toEqual(Array(polls).fill('HEAD manifests'));
    await eventually(async () => {
      const steps = (await catalog.history()).flatMap((event) =>
        event.timerStartedEventAttributes
          ? 'timer'
          : (event.activityTaskScheduledEventAttributes?.activityType.name ?? []),
      );
      expect(steps.slice(-4)).toEqual(['catalogs.resolve', 'timer', 'catalogs.resolve', 'timer']);
    });

    const [older, newer] = statusesOf(catalog)
      .slice(-2)
      .map((status) => JSON.stringify(status));
    expect(newer).not.toBe(older);
    expect(newer.replace(/"lastPollAttempt":"[^"]+"/, '')).toBe(older.replace(/"lastPollAttempt":"[^"]+"/, ''));
    expect((await catalog.from(far, { 'if-none-match': headers.etag })).status).toBe(304);

    await catalog.shows(await repo.push('2'));
    await catalog.delete();
  });

  test.concurrent('a failed pull or parse is Failing without flapping, and the last good content stays', async () => {
    const { repo, first, catalog } = await served(v1alpha1, 'failing');
    await catalog.setImage({ ref: `${repo.proxy.host}/elsewhere:1` });
    const notFound = `source bundle content: ${repo.proxy.host}/elsewhere:1 was not found at 127.0.0.1`;
    const { status } = await catalog.has('Unpacked', 'False', 'UnpackFailed', notFound);
    expect(Object.keys(status).sort()).toEqual(['conditions', 'contentURL', 'observedGeneration', 'phase']);
    await catalog.settles('Retrying');
    const writes = catalog.writes().length;
    await failsAgain(catalog);
    expect(catalog.writes()).toHaveLength(writes);

    await isStored(first);
    lose(far, first);
    await serves(catalog, first);

    await repo.push('broken', 'name: fine\n---\nname: [1]\n');
    await catalog.setImage({ ref: repo.ref });
    const broken = expect.stringMatching(/^failed to store bundle: error storing fbc: .*all\.json.*\b[23]\b/);
    await catalog.has('Unpacked', 'False', 'FailedToStore', broken);
    await catalog.settles('Retrying');
    await serves(catalog, first);

    await catalog.shows(await repo.push('2'));
    await eventually(() =>
      expect(phasesOf(catalog)).toEqual(['Pending', 'Unpacking', 'Unpacked', 'Failing', 'Unpacked']),
    );
  });

  test.concurrent.each([
    ['no-image', undefined, 'spec.source has no image'],
    ['bad-reference', { ref: 'http://127.0.0.1:1/app' }, 'leave out the scheme'],
  ])('%s blocks, and can be deleted', async (name, image, message) => {
    const catalog = await create(v1alpha1, name, image);
    await catalog.settles('Blocked', { reason: 'UnpackFailed', message: expect.stringContaining(message) });
    await catalog.has('Unpacked', 'False', 'UnpackFailed', expect.stringContaining(message));
    await catalog.delete();
    await catalog.vanishes();
  });

  test.concurrent('a certificate is checked unless the catalog says not to, on every replica', async () => {
    const repo = await repository('untrusted', selfSignedCertificate());
    const first = await repo.push('1');
    const catalog = await create(v1alpha1, 'untrusted', { ref: repo.ref });
    await catalog.has('Unpacked', 'False', 'UnpackFailed', expect.stringContaining('not trusted'));
    await catalog.setImage({ insecureSkipTLSVerify: true });
    await catalog.shows(first);
    await serves(catalog, first);
  });

  test.concurrent('a 429 is waited out for as long as the registry asks', async () => {
    const repo = await repository('throttled');
    void repo.proxy.inject({ match: /manifests/, effect: { status: 429, headers: { 'retry-after': '1800' } } });
    const catalog = await create(v1alpha1, 'throttled', { ref: repo.ref });
    const { nextPassAt, recent } = await catalog.settles('Retrying');
    expect(Date.parse(nextPassAt) - Date.parse(recent.at(-1).startedAt)).toBeGreaterThanOrEqual(1_800_000);
  });
});

describe('v1', () => {
  const STORED = 'Successfully unpacked and stored content from resolved source';

  test.concurrent('a catalog is stored and labelled, and an unchanged poll is one HEAD and no write', async () => {
    const { repo, first, catalog } = await served(v1, 'stored', { pollIntervalMinutes: 10 });
    const { metadata, status } = await catalog.get();
    expect(metadata).toMatchObject({
      labels: { [NAME_LABEL]: 'stored' },
      finalizers: ['olm.operatorframework.io/delete-server-cache'],
    });
    const common = { status: 'True', observedGeneration: 1, lastTransitionTime: expect.any(String) };
    expect(status).toEqual({
      conditions: [
        { ...common, type: 'Progressing', reason: 'Succeeded', message: STORED },
        { ...common, type: 'Serving', reason: 'Available', message: 'Serving desired content from resolved source' },
      ],
      resolvedSource: { type: 'Image', image: { ref: first.image } },
      urls: { base: `${URL}/catalogs/stored` },
      lastUnpacked: expect.any(String),
      observedGeneration: 1,
    });

    await isStored(first);
    await catalog.annotate({ [SUSPEND]: 'to bring about a pass that is not forced' });
    await catalog.settles('Suspended');
    const writes = catalog.writes().length;
    repo.proxy.takeLog();
    await catalog.annotate({ [SUSPEND]: null });
    const { nextPassAt, recent } = await catalog.settles('Converged');
    expect(Math.floor((Date.parse(nextPassAt) - Date.parse(recent.at(-1).startedAt)) / 60_000)).toBe(10);
    expect(repo.proxy.takeLog()).toEqual(['HEAD manifests']);
    expect(catalog.writes()).toHaveLength(writes);

    await catalog.patch({ metadata: { labels: null, annotations: null } });
    await catalog.reaches({ metadata: { labels: metadata.labels, annotations: metadata.annotations }, status });
  });

  test.concurrent(
    'errors behind a tag are retried, those behind a digest block, and Serving is untouched',
    async () => {
      const { repo, first, catalog } = await served(v1, 'errors');
      const { conditions, observedGeneration: _, ...fields } = (await catalog.get()).status;
      const expectUntouched = async ({ metadata: { generation } }, type) => {
        const { status } = await catalog.reaches({ status: { observedGeneration: generation } });
        const all = [expect.anything(), conditions[1], expect.objectContaining({ type })];
        expect(status).toEqual({ ...fields, observedGeneration: generation, conditions: all });
        await serves(catalog, first);
      };

      await catalog.setImage({ ref: `${repo.ref}-missing` });
      const notFound = expect.stringMatching(/^source catalog content: .* was not found/);
      await expectUntouched(await catalog.has('Progressing', 'True', 'Retrying', notFound), 'Reconciling');

      const broken = await repo.push('broken', '{"schema": 1}');
      await catalog.setImage({ ref: repo.ref });
      const unparsable = expect.stringMatching(/^error storing fbc: .*all\.json/);
      await expectUntouched(await catalog.has('Progressing', 'True', 'Retrying', unparsable), 'Reconciling');

      await catalog.setImage({ ref: broken.image });
      await expectUntouched(
        await catalog.has('Progressing', 'False', 'Blocked', expect.stringMatching(/^\S*all\.json/)),
        'Stalled',
      );
      await catalog.settles('Blocked', { reason: 'FailedToStore' });

      await catalog.setImage({ ref: first.image });
      expect((await catalog.has('Progressing', 'True', 'Succeeded', STORED)).status).toMatchObject(fields);
    },
  );

  test.concurrent(
    'Unavailable and deletion clear the content and the status; only deletion takes the finalizer',
    async () => {
      const { first, catalog } = await served(v1, 'withdrawn', {}, HELD);
      await isStored(first);
      const message = 'Catalog availability mode is set to Unavailable';
      await catalog.patch({ spec: { availabilityMode: 'Unavailable' } });
      await catalog.has('Serving', 'False', 'UserSpecifiedUnavailable', message);
      const unavailable = await catalog.has('Progressing', 'True', 'Succeeded', message);
      expect(Object.keys(unavailable.status)).toEqual(['conditions', 'observedGeneration']);
      expect(unavailable.metadata.finalizers).toHaveLength(2);
      await isUnknown(catalog);
      await isStored(first, false);

      await catalog.patch({ spec: { availabilityMode: 'Available' } });
      await catalog.shows(first);
      await serves(catalog, first);

      await catalog.delete();
      const { status } = await catalog.reaches({ metadata: HELD });
      expect(status).toEqual({
        conditions: [
          expect.anything(),
          expect.objectContaining({ type: 'Serving', status: 'False', reason: 'Unavailable' }),
        ],
        observedGeneration: 3,
      });
      await isUnknown(catalog);
    },
  );

  test.concurrent('a name that no label can hold is served all the same', async () => {
    const { first, catalog } = await served(v1, 'long-'.repeat(20) + 'name');
    expect((await catalog.get()).metadata.labels).toBeUndefined();
    await serves(catalog, first);
  });
});

describe.each([v1alpha1, v1])('$api on two replicas', (dialect) => {
  test.concurrent(
    'both serve, neither serves old content once the status has moved, and deletion clears both',
    async () => {
      const { repo, first, catalog } = await served(dialect, `moving-${dialect.api}`);
      await serves(catalog, first);

      const second = await repo.push('2');
      await Promise.all([catalog.force(), catalog.shows(second).then(() => serves(catalog, second))]);
      await isStored(first, false);

      await catalog.delete();
      await catalog.vanishes();
      await isUnknown(catalog);
      await isStored(second, false);
      await catalog.completes();
    },
  );

  test.concurrent('a pull secret is read on each attempt, and its content shows nowhere', async () => {
    const name = `private-${dialect.api}`;
    const repo = await repository(name);
    const first = await repo.push('1');
    repo.proxy.auth = { scheme: 'bearer', password: 'me:right-hunter2' };
    const pullSecret = dialect === v1 ? undefined : 'own';
    const catalog = await create(dialect, name, { ref: repo.ref, pullSecret });
    const setPassword = (password) =>
      putSecret(pullSecret ?? 'global', { [repo.proxy.host]: { username: 'me', password } });
    const traces = [];
    const failsWith = async (text) => {
      await catalog.settles('Retrying', { message: expect.stringContaining(text) });
      traces.push(await catalog.payloads(), await catalog.get());
    };

    await failsWith(
      pullSecret ? 'pull secret "own" not found in namespace steward-system' : 'no pull secret has an entry',
    );
    await setPassword('wrong-hunter2');
    await failsWith('secret was refused');
    await setPassword('right-hunter2');
    await catalog.shows(first);
    await serves(catalog, first);

    traces.push(await catalog.payloads(), await catalog.get(), await catalog.events());
    const text = JSON.stringify([traces, [control, near, far].map(({ daemon }) => daemon.log())]);
    const sent = repo.proxy.requests.flatMap(({ authorization }) => authorization?.split(' ')[1] ?? []);
    expect(text).toContain('catalogs.unpack');
    expect(sent.length).toBeGreaterThan(2);
    for (const secret of ['hunter2', 'eyJhdXRocyI', ...sent]) expect(text.includes(secret)).toBe(false);
  });
});

describe('both APIs', () => {
  test.concurrent('a stalled pull holds up no other catalog, nor its own deletion', async () => {
    const repo = await repository('stalled');
    await repo.push('1');
    const stalled = repo.proxy.inject(STALLED_LAYER);
    const catalog = await create(v1alpha1, 'twin', { ref: repo.ref });
    await stalled;

    const twin = await served(v1, 'twin');
    await serves(twin.catalog, twin.first);
    await isUnknown(catalog);

    // The registry stays silent, and the client would give up only after a minute, with a failed pass.
    await catalog.delete();
    await catalog.vanishes();
    await catalog.completes();
    expect(phasesOf(catalog)).toEqual(['Pending', 'Unpacking']);
    expect((await catalog.status()).recent.map(({ reason }) => reason)).toContain('Interrupted');
    await serves(twin.catalog, twin.first);
  });

  test.concurrent('a replica that cannot get the served digest any more forces a pass', async () => {
    const { repo, first, catalog } = await served(v1, 'pruned');
    await isStored(first);
    const second = await repo.push('2');
    void repo.proxy.inject({ match: new RegExp(first.digest), effect: { status: 404 } });
    lose(far, first);

    await eventually(async () => expect((await catalog.from(far)).text).toBe(second.text));
    await catalog.shows(second);
  });
});

describe('a replica ends with one line that names the setting', () => {
  test.concurrent.each([
    ['STEWARD_CATALOG_ADDRESS: .*EADDRINUSE', {}],
    [
      'STEWARD_CATALOG_TLS_CERT_FILE.*/nowhere',
      { STEWARD_CATALOG_TLS_CERT_FILE: '/nowhere', STEWARD_CATALOG_TLS_KEY_FILE: '/nowhere' },
    ],
  ])('%s', async (problem, more) => {
    const clashing = { ...near.daemon.spec.env, STEWARD_HTTP_ADDRESS: '127.0.0.1:0', ...more };
    const { code, stderr } = await node(['cli/main.ts', 'run', '--roles', 'registry', ...CONTROLLERS], clashing);
    expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringMatching(`^steward: ${problem}.*\n$`) });
  });
});

describe('when things break', () => {
  const expectNoDebris = () =>
    eventually(() =>
      expect([near, far].flatMap(storedContentOf).filter((name) => name.startsWith('tmp-'))).toEqual([]),
    );

  test('after kill -9 of everything, a poll keeps its deadline, a cut-off unpack is redone, and a wiped replica refills', async () => {
    const repo = await repository('cut-off');
    const whole = await repo.push('1');
    const stalled = repo.proxy.inject(STALLED_LAYER);
    const cutOff = await create(v1alpha1, 'cut-off', { ref: repo.ref });
    const [hourly, soon] = await Promise.all([
      served(v1alpha1, 'hourly', { pollInterval: '1h' }),
      served(v1alpha1, 'soon', { pollInterval: '8s' }),
      stalled,
    ]);
    const { nextPassAt } = await hourly.catalog.force();
    const { lastPollAttempt } = (await hourly.catalog.get()).status.resolvedSource.image;
    expect(Date.parse(nextPassAt) - Date.parse(lastPollAttempt)).toBeGreaterThanOrEqual(3_600_000);
    const deadline = (await soon.catalog.force()).nextPassAt;

    await world.killStewards();
    rmSync(far.daemon.spec.env.STEWARD_DATA_DIR, { recursive: true });
    repo.proxy.clearFaults();
    const second = await soon.repo.push('2');
    await Promise.all([control, near, far].map((one) => one.start()));

    await isStored(hourly.first);
    await serves(hourly.catalog, hourly.first);
    expect(await hourly.catalog.status()).toMatchObject({ nextPassAt });
    await soon.catalog.shows(second);
    const poll = (await soon.catalog.settles('Converged')).recent.find(({ startedAt }) => startedAt >= deadline);
    expect(poll.causes).toEqual(['poll']);
    await soon.catalog.delete();

    await cutOff.shows(whole);
    await serves(cutOff, whole);
    await expectNoDebris();
  });

  test('without the API server, Temporal and the registry a replica is ready and serves, even after a restart', async () => {
    const { repo, first, catalog } = await served(v1, 'outage');
    await serves(catalog, first);
    for (const relay of relays) relay.cut();
    void repo.proxy.inject({ match: /./, effect: { status: 500 } });
    expect((await catalog.from(far)).text).toBe(first.text);

    await far.kill();
    await far.start();
    expect((await catalog.from(far)).text).toBe(first.text);
    expect((await far.fetch('/readyz')).status).toBe(200);

    // Its watch is backing off when the API server returns, so only the request's own read can know of this.
    repo.proxy.clearFaults();
    const second = await repo.push('2');
    await catalog.force();
    await catalog.shows(second);
    for (const relay of relays) relay.restore();
    expect((await catalog.from(far)).text).toBe(second.text);
  });

  test('a new replica is ready once it has every catalog or its time is up, and then stays ready', async () => {
    const { repo, first, catalog } = await served(v1, 'slow');
    await isStored(first);
    const startEmpty = (args, STEWARD_CATALOG_FILL_TIMEOUT) =>
      world.startSteward({
        args: [...CONTROLLERS, ...args],
        env: { ...env, STEWARD_CATALOG_FILL_TIMEOUT },
        wait: false,
      });
    const answers = (replica, status, text) =>
      eventually(async () => expect(await replica.fetch('/readyz')).toEqual({ status, text }));

    // With every role in one process, all other checks pass while it waits, so its workers are not held back.
    const stalled = repo.proxy.inject({ ...STALLED_LAYER, times: 1 });
    const patient = await startEmpty([], '1h');
    const resume = await stalled;
    await answers(patient, 503, 'catalog server: fetching cluster-catalog-v1/slow\n');
    resume();
    await answers(patient, 200, 'ok\n');
    expect(holds(patient, first)).toBe(true);

    const refused = repo.proxy.inject({ match: /./, effect: { status: 500 } });
    lose(patient, first);
    const waitingRequest = catalog.from(patient);
    await refused;
    expect((await patient.fetch('/readyz')).status).toBe(200);

    const hasty = await startEmpty(['--roles', 'registry'], '1s');
    await answers(hasty, 200, 'ok\n');
    const { catalogs } = hasty.logs().find(({ msg }) => msg.startsWith('stopped waiting for catalogs after 1s'));
    expect(catalogs).toContain('cluster-catalog-v1/slow');

    repo.proxy.clearFaults();
    await eventually(() => expect(holds(hasty, first)).toBe(true));
    await waitingRequest;
    expect(await Promise.all([patient.stop(), hasty.stop()])).toEqual([0, 0]);
  });

  test('a cleanup that fails keeps the finalizer and says why, until the disk works again', async () => {
    expect(await far.stop()).toBe(0);
    const { catalog } = await served(v1alpha1, 'undeletable');
    rmSync(storeOf(near), { recursive: true });
    writeFileSync(storeOf(near), 'not a folder');

    await catalog.delete();
    const message = expect.stringMatching(/^failed to delete storage: cannot use the data folder: ENOTDIR/);
    const { metadata, status } = await catalog.has('Delete', 'False', 'FailedToDelete', message);
    expect([status.phase, metadata.finalizers.length]).toEqual(['Unpacked', 1]);

    rmSync(storeOf(near));
    await catalog.vanishes();
  });
});
