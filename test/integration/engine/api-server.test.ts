/** What stands between Steward and an object: gateways, proxies, discovery, throttling, admission and schemas. */
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import https from 'node:https';
import { json } from 'node:stream/consumers';
import * as fc from 'fast-check';
import { z } from 'zod';
import { admissibleCrdOf } from '../../../activities/crd-admission/admit.ts';
import { compilesInGo } from '../../../activities/crd-admission/go-pattern.ts';
import { chartMetadata, chartOf } from '../../../activities/helm/chart.ts';
import { Helm } from '../../../activities/helm/helm.ts';
import { LiveObjects } from '../../../activities/helm/live-objects.ts';
import { classifyError } from '../../../activities/kubernetes/classify-error.ts';
import { KubernetesClient } from '../../../activities/kubernetes/client.ts';
import { Connection } from '../../../activities/kubernetes/connection.ts';
import { NotInstalledError } from '../../../activities/kubernetes/discovery.ts';
import { loadKubeconfig } from '../../../activities/kubernetes/kubeconfig.ts';
import { parseObject } from '../../../activities/kubernetes/parse.ts';
import { problemOf } from '../../../activities/release/failure.ts';
import { ensureTools } from '../../../cli/bootstrap/tools.js';
import { ConfigMap } from '../../../controllers/kuberpak/kinds.ts';
import { storeMaps } from '../../../controllers/kuberpak/node/unpack/store.ts';
import { crdOf } from '../../../resources/crd.ts';
import { apiVersionOf } from '../../../resources/kind.ts';
import * as builtIn from '../../../resources/kinds/index.ts';
import { Reflector } from '../../../workers/dispatcher/reflector.ts';
import { Check } from '../../../workers/telemetry/health.ts';
import { createLogger } from '../../../workers/telemetry/log.ts';
import { BUILT_IN_BODIES, SECRET } from '../../support/built-in-bodies.ts';
import { Crd, crdFor, kindOf } from '../../support/bundles.ts';
import { selfSignedCertificate } from '../../support/certificate.ts';
import { inShell } from '../../support/commands.ts';
import { ConnectProxy } from '../../support/connect-proxy.ts';
import { ACCEPTED, REFUSED, thingOf, TRANSLATED } from '../../support/crds/cases.ts';
import { anySchema, validValuesOf } from '../../support/crds/random.ts';
import { eventually } from '../../support/eventually.ts';
import { Gateway } from '../../support/gateway.ts';
import { configMap, INVALID_SERVICE } from '../../support/operator.ts';
import { useWorld } from '../../support/world.ts';

const readable = (...names) => ({ ...kindOf(...names), schema: (z) => z.object({}) });
const Apple = readable('fruit.example', 'Apple', 'apples');
const Pear = { ...kindOf('fruit.example', 'Pear', 'pears'), versions: ['v2'] };
const [APPLE_VERSION] = Apple.versions;

const world = useWorld({ crds: [crdFor(Apple), crdFor(Pear)] });
const idle = new AbortController().signal;
const call = { signal: idle, writeSignal: idle, checkDeadline() {} };
const post = (path, body, query) => world.api.connection.json({ method: 'POST', path, body, query });
const failureOf = (work) => work.then(() => new Error('it did not fail')).catch((error) => error);
const refusalOf = async (work) => classifyError('write', await failureOf(work));

async function helmInstall(connection, name, objects) {
  const config = { program: (await ensureTools(['helm'])).helm, timeLimit: 60_000 };
  const helm = new Helm(config, new KubernetesClient(connection));
  await helm.install({ name, namespace: 'default' }, chartOf(chartMetadata(name, '1.0.0'), objects), call);
}

let gateway, stop, mirroring;
beforeEach(async () => {
  gateway = await new Gateway().listen(world);
  stop = new AbortController();
});
afterEach(async () => {
  stop.abort();
  await mirroring;
  await gateway.close();
});

function startMirror(kind, namespace) {
  const log = createLogger('silent');
  const seen = { keys: new Set(), lists: 0, check: new Check('watch', log) };
  const sink = {
    put: ({ object }) => seen.keys.add(`${namespace}/${object.metadata.name}`),
    remove: (key) => seen.keys.delete(key),
    keys: () => seen.keys,
  };
  const context = { api: gateway.api, log, check: seen.check, signal: stop.signal, relistInterval: 3_600_000 };
  mirroring = new Reflector({ kind, namespace, store: sink }, { ...context, onListed: () => seen.lists++ }).run();
  return seen;
}

async function addApple() {
  const metadata = { namespace: await world.namespace(), name: 'apple' };
  await world.add(Apple, { metadata });
  return metadata;
}

describe('a 404', () => {
  const STRAYS = [
    ['for the objects', /\/apples/],
    ['for the whole group', /fruit\.example/],
    ['for everything', /./],
  ];

  test.each(STRAYS)('that a gateway gives %s is an error, and no deletion', async (_, match) => {
    const ref = await addApple();
    gateway.answer(match, { status: 404, body: 'no route' });
    const { api } = gateway;
    const manifest = { apiVersion: `${Apple.group}/${APPLE_VERSION}`, kind: Apple.kind, metadata: ref };
    const objects = new LiveObjects(api, '', call);
    const failures = await Promise.all(
      [
        api.get(Apple, ref),
        api.list(Apple),
        api.patch(Apple, ref, {}),
        api.delete(Apple, ref),
        objects.get(manifest),
        objects.delete(manifest),
      ].map(refusalOf),
    );
    expect(failures.map(({ name, message }) => [name, message.includes('404')])).toEqual(
      failures.map(() => ['Error', true]),
    );
  });

  test('that a gateway gives leaves a reflector as it was, and not ready', async () => {
    const seen = startMirror(Apple, (await addApple()).namespace);
    await eventually(() => expect(seen.check.problem).toBeUndefined());
    gateway.answer(/fruit\.example/, { status: 404 });
    gateway.hangUp();
    await eventually(() => expect(seen.check.problem ?? `${seen.keys.size} left`).toMatch(/404|^0 left/));
    expect(seen.keys.size).toBe(1);
  });

  test('that is about another object says nothing of this one', async () => {
    const ref = await addApple();
    const body = JSON.stringify({ kind: 'Status', reason: 'NotFound', details: { name: 'downstream' } });
    gateway.answer(/\/apples/, { status: 404, body });
    await expect(gateway.api.get(Apple, ref)).rejects.toThrow('404');
  });

  test('for a missing object, namespace or CRD means that there is none', async () => {
    const ref = { namespace: 'nowhere', name: 'none' };
    for (const kind of [Apple, kindOf(Apple.group, 'Plum', 'plums'), kindOf('nuts.example', 'Pecan', 'pecans')]) {
      expect([await world.api.get(kind, ref), await world.api.list(kind, ref)]).toEqual([undefined, []]);
    }
  });

  test.each([
    [{ ...Apple, plural: 'applez' }, 'as apples, not as applez'],
    [{ ...ConfigMap, plural: 'configmap' }, 'as configmaps, not as configmap'],
    [{ ...Apple, scope: 'Cluster' }, 'as Namespaced, not as Cluster'],
  ])('for a kind that is declared wrongly blocks, and says how it is served', async (kind, hint) => {
    expect(await refusalOf(world.api.get(kind, { namespace: 'default', name: 'apple' }))).toMatchObject({
      name: 'BlockedError',
      message: expect.stringContaining(hint),
    });
  });

  test('a reflector waits for a CRD, and is emptied when that is deleted', async () => {
    const Fig = readable('figs.example', 'Fig', 'figs');
    const seen = startMirror(Fig, 'default');
    await eventually(() => expect([seen.lists, seen.check.problem]).toEqual([1, undefined]));
    const crd = await world.add(Crd, crdFor(Fig));
    const fig = await eventually(() => world.add(Fig, { metadata: { namespace: 'default', name: 'fig' } }));
    await eventually(() => expect(seen.keys.size).toBe(1));

    await crd.delete();
    await eventually(() => expect(world.api.versionsOf(Fig, {})).rejects.toBeInstanceOf(NotInstalledError));
    await eventually(() => expect([seen.keys.size, seen.check.problem]).toEqual([0, undefined]));
    expect(await fig.get()).toBeUndefined();
  });
});

describe("a kind's version", () => {
  test('is one in which the kind is served, though its group prefers another', async () => {
    const ref = await addApple();
    const apple = await world.api.get({ ...Apple, versions: [APPLE_VERSION, 'v2'] }, ref);
    expect(apple?.apiVersion).toBe(`${Apple.group}/${APPLE_VERSION}`);
  });

  test.each([[['v2']], [['v2', 'v3']]])(
    '%j, in which it is not served, is an error and no deletion',
    async (versions) => {
      const ref = await addApple();
      await expect(world.api.get({ ...Apple, versions }, ref)).rejects.toThrow(`in ${APPLE_VERSION}`);
      await expect(world.api.list({ ...Apple, versions }, ref)).rejects.toThrow(`in ${APPLE_VERSION}`);
    },
  );

  test('that is not served leaves a reflector ready and empty, so that other controllers go on', async () => {
    const seen = startMirror({ ...Apple, versions: ['v2'] }, (await addApple()).namespace);
    await eventually(() => expect([seen.lists, seen.keys.size, seen.check.problem]).toEqual([1, 0, undefined]));
  });
});

describe('a throttled mirror', () => {
  const status = { kind: 'Status', code: 429, message: 'too many requests', details: { retryAfterSeconds: 3600 } };
  const inWatch = (object) => ({ status: 200, body: `${JSON.stringify({ type: 'ERROR', object })}\n` });

  test.each([
    ['a reply', { status: 429 }],
    ['an event', inWatch({ ...status, details: {} })],
  ])('watches again without a list after a 429 as %s, and misses nothing', async (_, answer) => {
    const { namespace } = await addApple();
    gateway.answer(/watch=true/, { ...answer, times: 2 });
    const seen = startMirror(Apple, namespace);
    await eventually(() => expect(seen.lists).toBeGreaterThan(0));
    await world.add(Apple, { metadata: { namespace, name: 'late' } });
    await eventually(() => expect([seen.keys.size, seen.check.problem]).toEqual([2, undefined]));
    expect(gateway.requests.map((url) => url.includes('watch=true'))).toEqual([false, true, true, true]);
  });

  test.each([
    ['a list', /limit=/, { status: 429, headers: { 'retry-after': '3600' } }],
    ['a list that gets a 503', /limit=/, { status: 503, headers: { 'retry-after': '3600' } }],
    ['a watch', /watch=true/, { status: 429, headers: { 'retry-after': '3600' } }],
    ['an event', /watch=true/, inWatch(status)],
  ])('waits for as long as %s is told to', async (_, match, answer) => {
    // A second mirror, which is told no delay, serves as the clock.
    const [told, untold] = [new RegExp(`/told/.*${match.source}`), /\/untold\//];
    gateway.answer(told, answer);
    gateway.answer(untold, { status: 429 });
    startMirror(Apple, 'told');
    startMirror(Apple, 'untold');
    const count = (pattern) => gateway.requests.filter((url) => pattern.test(url)).length;
    await eventually(() => expect(count(untold)).toBeGreaterThan(2));
    expect(count(told)).toBe(1);
  });

  test('goes on from the page that was refused', async () => {
    const namespace = await world.namespace();
    await Promise.all(
      Array.from({ length: 501 }, (_, n) => world.add(Apple, { metadata: { namespace, name: `a${n}` } })),
    );
    gateway.answer(/continue=/, { status: 429, times: 1 });
    const seen = startMirror(Apple, namespace);
    await eventually(() => expect([seen.keys.size, seen.lists]).toEqual([501, 1]));
    expect(gateway.requests.slice(0, 3).map((url) => url.includes('continue='))).toEqual([false, true, true]);
  });
});

describe('admission', () => {
  const ADMISSION = '/apis/admissionregistration.k8s.io/v1';
  const REASONS = ['Invalid', 'Forbidden', 'RequestEntityTooLarge'];
  const judged = (by, verdict, name = `${by}-${verdict}`.toLowerCase()) =>
    configMap(name, {}, { namespace: 'default', labels: { [by]: `${verdict}` } });
  let server;

  beforeAll(async () => {
    const { cert, key } = selfSignedCertificate();
    const answer = async (request, response) => {
      const { uid, name, object, oldObject } = (await json(request)).request;
      const code = Number((object ?? oldObject).metadata.labels.webhook);
      if (!code) return response.destroy();
      // It looks as much like the API server's own word as a webhook can make it.
      const reason = { 404: 'NotFound', 409: 'AlreadyExists' }[code];
      const status = { code, reason, message: 'the name is invalid today', details: { name } };
      const verdict = { uid, allowed: false, status };
      response.end(JSON.stringify({ apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', response: verdict }));
    };
    server = https.createServer({ cert, key }, (request, response) => void answer(request, response));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    await world.api.create(ConfigMap, judged('webhook', 404, 'protected'));

    const rules = [{ apiGroups: [''], apiVersions: ['v1'], operations: ['*'], resources: ['configmaps'] }];
    const webhook = {
      name: 'judge.example.com',
      clientConfig: { url: `https://127.0.0.1:${server.address().port}`, caBundle: btoa(cert) },
      rules,
      objectSelector: { matchExpressions: [{ key: 'webhook', operator: 'Exists' }] },
      admissionReviewVersions: ['v1'],
      sideEffects: 'None',
    };
    const metadata = { name: 'judge' };
    await post(`${ADMISSION}/validatingwebhookconfigurations`, { metadata, webhooks: [webhook] });
    const objectSelector = { matchExpressions: [{ key: 'policy', operator: 'Exists' }] };
    const validations = REASONS.map((reason) => ({
      expression: `object.metadata.labels.policy != '${reason}'`,
      message: 'the name is invalid today',
      reason,
    }));
    await post(`${ADMISSION}/validatingadmissionpolicies`, {
      metadata,
      spec: { matchConstraints: { resourceRules: rules, objectSelector }, validations },
    });
    await post(`${ADMISSION}/validatingadmissionpolicybindings`, {
      metadata,
      spec: { policyName: 'judge', validationActions: ['Deny'] },
    });
    for (const probe of [judged('webhook', 400), judged('policy', 'Invalid')]) {
      const send = () => post('/api/v1/namespaces/default/configmaps', probe, { dryRun: 'All' });
      await eventually(() => expect(send()).rejects.toThrow('today'));
    }
  });
  afterAll(() => server?.close().closeAllConnections());

  const DENIALS = [
    ...[400, 403, 404, 409, 413, 422, 500].map((code) => ['webhook', code]),
    ...REASONS.map((reason) => ['policy', reason]),
  ];
  const retried = (text = 'invalid today') => ({ name: 'RetryLaterError', message: expect.stringContaining(text) });
  const remedyOf = async (work) => problemOf(await failureOf(work), 'InstallFailed', { history: [] }).remedy;

  test.each(DENIALS)('a denial by a %s with %s is retried later, on every path', async (by, verdict) => {
    const draft = judged(by, verdict);
    expect(await refusalOf(world.api.create(ConfigMap, draft))).toMatchObject(retried());
    const destination = { namespace: 'default', owner: { name: 'bundle' } };
    expect(await failureOf(storeMaps(world.api, [draft], destination, call))).toMatchObject(retried());
    expect(await remedyOf(new LiveObjects(world.api, 'default', call).create(draft))).toBe('retry');
  });

  test('a deletion that is denied with a 404 has not happened', async () => {
    const live = await world.api.get(ConfigMap, { namespace: 'default', name: 'protected' });
    expect(await refusalOf(world.api.delete(ConfigMap, live.metadata))).toMatchObject(retried());
    await expect(new LiveObjects(world.api, '', call).delete(live)).rejects.toThrow('invalid today');
  });

  test('a webhook that cannot be called is retried later, by name', async () => {
    const refusal = await refusalOf(world.api.create(ConfigMap, judged('webhook', 'broken')));
    expect(refusal).toMatchObject(retried('failed calling webhook "judge.example.com"'));
  });

  test('an invalid object blocks, even if it quotes a denial', async () => {
    const draft = configMap('admission webhook "a" denied the request', {}, { namespace: 'default' });
    expect(await refusalOf(world.api.create(ConfigMap, draft))).toMatchObject({ name: 'BlockedError' });
  });

  test.each([
    ['a webhook denies', 'retry', judged('webhook', 422)],
    ['a policy denies', 'retry', judged('policy', 'Invalid')],
    ['is invalid', 'person', INVALID_SERVICE],
  ])('what Helm sends and %s has the remedy %s', async (_, remedy, object) => {
    expect(await remedyOf(helmInstall(world.api.connection, object.metadata.name, [object]))).toBe(remedy);
  });
});

describe('a kubeconfig', () => {
  let proxy, connection;
  beforeEach(async () => (proxy = await new ConnectProxy().listen()));
  afterEach(() => (proxy.close(), connection?.close()));

  async function connect({ cluster, user, env }) {
    const config = JSON.parse(readFileSync(world.stack.kubernetes.stewardKubeconfig, 'utf8'));
    Object.assign(config.clusters[0].cluster, cluster);
    Object.assign(config.users[0].user, user);
    const file = world.stack.workspace.path('own.kubeconfig');
    writeFileSync(file, JSON.stringify(config));
    const { result } = await inShell({ env }, () => loadKubeconfig(file));
    return (connection = new Connection(() => result));
  }

  test.each(['HTTPS_PROXY', 'proxy-url'])('sends Steward and Helm through the proxy in %s', async (where) => {
    // Loopback is exempt from HTTPS_PROXY. Only the proxy knows this name.
    const target = `api.test:${new URL(world.api.connection.server).port}`;
    const setting = { [where]: `http://me:p%40ss@${proxy.host}` };
    const cluster = { server: `https://${target}`, 'tls-server-name': 'kubernetes' };
    await connect(where === 'proxy-url' ? { cluster: { ...cluster, ...setting } } : { cluster, env: setting });
    expect(connection.config.getCurrentCluster().proxyUrl).toContain(proxy.host);
    expect(connection.route).toBe(`https://${target} through the proxy ${proxy.host}`);

    const name = where.toLowerCase().replace('_', '-');
    await helmInstall(connection, name, [configMap(name)]);
    expect(proxy.tunnels.splice(0)).toContainEqual({ target, credentials: 'me:p@ss' });
    expect(await new KubernetesClient(connection).get(ConfigMap, { namespace: 'default', name })).toBeDefined();
    expect(proxy.tunnels).toContainEqual({ target, credentials: 'me:p@ss' });
  });

  test('has Steward and Helm impersonate the user, with its groups, UID and extras', async () => {
    const extra = { 'example.com/Scopes': ['read', 'write'] };
    const groups = ['system:masters', 'a, b', 'équipe'];
    await connect({ user: { as: 'zoë', 'as-uid': '42', 'as-groups': groups, 'as-user-extra': extra } });
    const path = '/apis/authentication.k8s.io/v1/selfsubjectreviews';
    const { userInfo } = (await connection.json({ method: 'POST', path, body: {} })).status;
    const kubectl = ['auth', 'whoami', '-o=json', `--kubeconfig=${world.stack.workspace.path('own.kubeconfig')}`];
    expect(userInfo).toEqual(JSON.parse(await world.kubectl(kubectl)).status.userInfo);
    expect(userInfo).toMatchObject({ username: 'zoë', uid: '42', groups: expect.arrayContaining(groups) });

    await helmInstall(connection, 'impersonated', [configMap('impersonated')]);
    const write = await eventually(() => {
      const found = world.writes().find(({ objectRef }) => objectRef.name === 'impersonated');
      expect(found).toBeDefined();
      return found;
    });
    expect(write.impersonatedUser).toEqual(userInfo);
  });
});

describe('the built-in kinds', () => {
  const withoutSecrets = (value) =>
    JSON.parse(JSON.stringify(value, (_, inner) => (inner === SECRET || inner === null ? undefined : inner)));

  test.each(Object.entries(builtIn))('a read of the kind %s has all but its secrets and nulls', async (name, kind) => {
    const namespace = kind.scope === 'Namespaced' ? '/namespaces/default' : '';
    const path = `/${kind.group ? 'apis' : 'api'}/${apiVersionOf(kind)}${namespace}/${kind.plural}`;
    const draft = { apiVersion: apiVersionOf(kind), kind: name, metadata: { name: 'read' }, ...BUILT_IN_BODIES[name] };
    const raw = await eventually(() => post(path, draft, { dryRun: 'All', fieldValidation: 'Strict' }));
    if (name === 'Pod') raw.spec.ephemeralContainers = raw.spec.containers;

    const { object, flaw } = parseObject(kind, raw);
    const expected = {
      ...withoutSecrets(raw),
      metadata: object.metadata,
      ...(name === 'Secret' && { data: undefined }),
    };
    expect(flaw).toBeUndefined();
    expect({ status: {}, ...object }).toEqual({ status: {}, ...expected });
  });
});

describe('a generated CRD', () => {
  const CRDS = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';
  const DRY_RUN = { dryRun: 'All', fieldValidation: 'Strict' };
  const schemaIn = (crd) => crd.spec.versions[0].schema.openAPIV3Schema;
  const attempt = (make) => Promise.try(make).catch(() => undefined);

  const table = Object.entries(TRANSLATED);
  const isAdmitted = ({ schema }) => attempt(() => admissibleCrdOf(thingOf(schema)));
  let random, admitted, store;

  // The API server holds each create for 2 s after a CRD is established. So one CRD has every schema, and tests update.
  beforeAll(async () => {
    random = await fc.sample(anySchema, { seed: 1, numRuns: 60 });
    const verdicts = await Promise.all(random.map(isAdmitted));
    admitted = [...random.entries()].filter(([at]) => verdicts[at]);
    const fields = [
      ...table.map(([name, [schema]]) => [name, schema]),
      ...admitted.map(([at, { schema }]) => [at, schema]),
    ];
    const shape = Object.fromEntries(fields.map(([name, it]) => [name, z.object({ it }).optional()]));
    const kind = thingOf(z.object(shape), { kind: 'Sample', plural: 'samples' });
    await post(CRDS, admissibleCrdOf(kind), { fieldValidation: 'Strict' });
    const path = '/apis/schemas.example/v1/samples';
    const empty = { apiVersion: 'schemas.example/v1', kind: 'Sample', metadata: { name: 'one' }, spec: { it: {} } };
    const stored = await eventually(() => post(path, empty));
    store = async (field, it) => {
      const body = { ...stored, spec: { it: { [field]: { it } } } };
      return (await world.api.connection.json({ method: 'PUT', path: `${path}/one`, body, query: DRY_RUN })).spec.it[
        field
      ];
    };
  });

  test.each(table)('stores the values of %s whole, and refuses others', async (name, [schema, valid, invalid]) => {
    for (const it of valid) expect(await store(name, schema.safeParse(it).error ?? it)).toEqual({ it });
    for (const it of invalid) await expect(store(name, it)).rejects.toThrow(/is invalid|strict decoding/);
  });

  test.each(Object.entries(ACCEPTED))('is accepted with %s at its top', async (_, kind) => {
    for (const conditions of [false, true]) {
      expect(await post(CRDS, admissibleCrdOf(kind, { conditions }), DRY_RUN)).toMatchObject({
        spec: { scope: 'Cluster' },
      });
    }
  });

  test.each(REFUSED.map(([kind, said]) => [said, kind]))('is refused with the words: %s', async (said, kind) => {
    expect(() => admissibleCrdOf(kind)).toThrow(new RegExp(`^cannot generate the CRD of ${kind.kind}: .+$`));
    expect(() => admissibleCrdOf(kind)).toThrow(said);
    // What can be written down at all is refused only if the API server would refuse it.
    const unchecked = Promise.try(() => post(CRDS, crdOf(kind, z), DRY_RUN));
    await expect(unchecked).rejects.toThrow(/^cannot generate|is invalid|cannot be handled/);
  });

  test('of a random schema stores each valid value whole', async () => {
    expect(admitted.length).toBeGreaterThan(random.length / 2);
    for (const [at, one] of admitted) {
      for (const it of validValuesOf(one)) {
        // Strict validation refuses a field that would be pruned. The API server may add defaults.
        const stored = await store(at, it).catch((error) => ({ error: error.message }));
        expect({ source: one.source, ...stored }).toMatchObject({ source: one.source, it });
      }
    }
  });

  test('of a random schema is refused only for a default that the API server refuses', async () => {
    for (const { schema } of random.filter((_, at) => !admitted.some(([other]) => other === at))) {
      expect(() => admissibleCrdOf(thingOf(schema))).toThrow(/: spec\.it\S* has a default/);
      await expect(post(CRDS, crdOf(thingOf(schema), z, { compiles: compilesInGo }), DRY_RUN)).rejects.toThrow(
        /\.default/,
      );
    }
  });

  test('has the schema that 0.1.0 gave it, if the API server accepted that', async () => {
    const override = ({ jsonSchema }) => {
      if (JSON.stringify(jsonSchema.additionalProperties) !== '{}') return;
      delete jsonSchema.additionalProperties;
      jsonSchema['x-kubernetes-preserve-unknown-fields'] = true;
    };
    let compared = 0;
    for (const field of [...table.map(([, [schema]]) => schema), ...random.map(({ schema }) => schema)]) {
      const kind = thingOf(field);
      const old = await attempt(() => {
        const crd = crdOf(thingOf(z.string()), z);
        const openAPIV3Schema = z.toJSONSchema(kind.schema(), { target: 'openapi-3.0', io: 'input', override });
        crd.spec.versions[0].schema = { openAPIV3Schema };
        return post(CRDS, crd, { dryRun: 'All' });
      });
      if (!old) continue;
      expect(schemaIn(await post(CRDS, admissibleCrdOf(kind), DRY_RUN))).toEqual(schemaIn(old));
      compared++;
    }
    expect(compared).toBeGreaterThan(15);
  });
});
