import { createHash } from 'node:crypto';
import { limitsWithDefaults } from '../../../../activities/registry/limits.ts';
import { WATCH_NAMESPACE } from '../../../../controllers/operator-controller/kinds.ts';
import { readBundle } from '../../../../controllers/operator-controller/node/render/bundle.ts';
import { fieldsOf } from '../../../../controllers/operator-controller/node/render/models.ts';
import { join, permissionJson } from '../../../../controllers/operator-controller/node/render/names.ts';
import { renderBundle } from '../../../../controllers/operator-controller/node/render/render.ts';
import { watchNamespaceOf } from '../../../../controllers/operator-controller/watch-namespace.ts';
import { Cleanup, unpackInMemory } from '../../../support/image-fixtures.ts';

const cleanup = new Cleanup();
afterEach(() => cleanup.closeAll());

const RBAC = 'rbac.authorization.k8s.io/v1';
const CERTS = '/tmp/k8s-webhook-server/serving-certs';
const READ_PODS = { apiGroups: [''], resources: ['pods'], verbs: ['get'] };

const object = (kind, name, body = {}) => ({ apiVersion: 'v1', kind, ...body, metadata: { name, ...body.metadata } });
const crd = (spec = {}) =>
  object('CustomResourceDefinition', 'ovens.bakery.test', { apiVersion: 'apiextensions.k8s.io/v1', spec });
const crdWith = (schema) => crd({ versions: [{ name: 'v1', schema: { openAPIV3Schema: schema } }] });
const deployment = (name = 'baker', pod = { containers: [{ name: 'main' }] }) => ({
  name,
  spec: { selector: { matchLabels: { app: name } }, template: { spec: pod } },
});
const withContainer = (fields) => ({
  deployments: [deployment('baker', { containers: [{ name: 'main', ...fields }] })],
});
const hook = (fields) => ({
  type: 'ValidatingAdmissionWebhook',
  generateName: 'check.bakery.test',
  deploymentName: 'baker',
  ...fields,
});
const converter = (fields) => hook({ type: 'ConversionWebhook', conversionCRDs: ['ovens.bakery.test'], ...fields });
const OWNS_OVENS = { customresourcedefinitions: { owned: [{ name: 'ovens.bakery.test' }] } };

/** `files` replaces or adds files, and removes those that are undefined. */
async function read({ modes = ['AllNamespaces'], annotations, webhooks, spec, objects = [], files, ...install } = {}) {
  const csv = object('ClusterServiceVersion', 'bakery.v1', {
    metadata: { annotations },
    spec: {
      installModes: ['AllNamespaces', 'OwnNamespace', 'SingleNamespace', 'MultiNamespace'].map((type) => ({
        type,
        supported: modes.includes(type),
      })),
      install: { spec: { deployments: [deployment()], ...install } },
      webhookdefinitions: webhooks,
      ...spec,
    },
  });
  const all = {
    'metadata/annotations.yaml': 'annotations:\n  operators.operatorframework.io.bundle.package.v1: bakery\n',
    'manifests/csv.json': JSON.stringify(csv),
    'manifests/objects.json': objects.map((one) => JSON.stringify(one)).join('\n'),
    ...files,
  };
  const layer = Object.entries(all).filter(([, text]) => text !== undefined);
  return readBundle(cleanup.add(await unpackInMemory([layer], cleanup.folder())), limitsWithDefaults());
}

const render = async (parts, watchNamespace) => renderBundle(await read(parts), { namespace: 'shop', watchNamespace });
const ofKind = (objects, kind) => objects.filter((one) => one.kind === kind);
const first = async (kind, parts, watchNamespace) => ofKind(await render(parts, watchNamespace), kind)[0];
const templateOf = async (parts, watchNamespace) => (await first('Deployment', parts, watchNamespace)).spec.template;

describe('reading', () => {
  const CONTAINER = 'spec.install.spec.deployments[0].spec.template.spec.containers[0]';

  test.each([
    ['a subfolder', { files: { 'manifests/more/a.yaml': '' } }, '/manifests/more: is a folder'],
    ['no package', { files: { 'metadata/annotations.yaml': 'annotations: {}' } }, 'does not name a package'],
    ['no CSV', { files: { 'manifests/csv.json': undefined }, objects: [crd()] }, 'holds no ClusterServiceVersion'],
    ['malformed YAML', { files: { 'manifests/a.yaml': 'a: [' } }, '/manifests/a.yaml, line'],
    [
      'malformed properties',
      { files: { 'metadata/properties.yaml': 'properties: 1' } },
      'properties.yaml, line 1: "properties" must be a list',
    ],
    [
      'a malformed annotation',
      { annotations: { 'olm.properties': '[' } },
      'csv.json, line 1: the annotation olm.properties must be',
    ],
    [
      'a number for a string',
      withContainer({ env: [{ name: 'A', value: 1 }] }),
      `"${CONTAINER}.env[0].value" must be a string`,
    ],
    ['a string for a number', { webhooks: [hook({ containerPort: '443' })] }, 'containerPort" must be a whole number'],
    [
      'a fraction for a port',
      withContainer({ livenessProbe: { tcpSocket: { port: 1.5 } } }),
      'port" must be a whole number or a string',
    ],
    [
      'a malformed quantity',
      withContainer({ resources: { limits: { memory: '1GB' } } }),
      'limits.memory" must be a quantity',
    ],
    ['a string for a list', { spec: { keywords: 'bread' } }, '"spec.keywords" must be a list'],
    ['a list for a map', { spec: { provider: [] } }, '"spec.provider" must be a map'],
    [
      'a wrong type deep in a CRD',
      { objects: [crdWith({ items: { additionalProperties: { nullable: 'yes' } } })] },
      'items.additionalProperties.nullable" must be true or false',
    ],
  ])('a bundle is refused for %s', async (_, parts, message) => {
    await expect(read(parts)).rejects.toThrow(message);
  });

  test('the message names the file and every wrong field, but no value', async () => {
    await expect(read({ spec: { version: 1.2, cleanup: { enabled: 'hunter2' } } })).rejects.toMatchObject({
      name: 'ContentError',
      message:
        '/manifests/csv.json, line 1: in ClusterServiceVersion bakery.v1, "spec.version" must be a string, in quotes; ' +
        '"spec.cleanup.enabled" must be true or false',
    });
  });

  test('unknown and null fields vanish from a Deployment, and a null item is empty', async () => {
    const known = { resources: { limits: { cpu: 0.5, memory: '1Gi' } }, restartPolicy: 'Always' };
    const { spec } = await templateOf(
      withContainer({ ...known, args: ['a', null], image: null, Image: 'x', constructor: 1 }),
    );
    expect(spec.containers).toEqual([{ name: 'main', args: ['a', ''], ...known }]);
  });

  test("unknown keywords vanish from a CRD's schema, but its properties and defaults stay", async () => {
    const schema = (extra) => ({
      ...extra,
      properties: {
        deprecated: { type: 'array', items: { enum: [null, 1], ...extra } },
        constructor: { default: { any: null }, additionalProperties: { maximum: 0.5, ...extra } },
        open: { additionalProperties: true, 'x-kubernetes-validations': [{ rule: 'true', ...extra }] },
      },
    });
    expect(await first('CustomResourceDefinition', { objects: [crdWith(schema({ deprecated: true }))] })).toEqual(
      crdWith(schema()),
    );
  });

  test("every type that a CSV or a CRD can hold is known, whichever version of Kubernetes' client is installed", () => {
    const types = new Set(['ClusterServiceVersion', 'V1CustomResourceDefinition']);
    const isModel = (type) => !/^(any|string|boolean|integer|number|IntOrString|Quantity|SchemaOr\w+)$/.test(type);
    for (const type of types) {
      if (isModel(type)) for (const inner of fieldsOf(type).values()) types.add(inner.replace(/(\[\]|\{\})$/, ''));
    }
    expect([...types]).toEqual(expect.arrayContaining(['V1SeccompProfile', 'V1ValidationRule', 'Quantity']));
  });

  test.each([
    [
      'are appended with sorted keys',
      '[{"type": "a", "value": 1}]',
      'properties: [{type: b, value: {z: "<", 9: 1, 10: 2}}]',
      '[{"type":"a","value":1},{"type":"b","value":{"10":2,"9":1,"z":"\\u003c"}}]',
    ],
    [
      "keep the spelling of the annotation's values",
      '[{"value": {"b": 1.0, "1": "\\/, ]"}, "other": 1, "type": "a"}]',
      'properties: []',
      '[{"type":"a","value":{"b":1.0,"1":"\\/, ]"}}]',
    ],
    ['need no annotation', undefined, 'properties: [{type: b}]', '[{"type":"b","value":null}]'],
    ['leave the annotation alone without a file', '[ ]', undefined, '[ ]'],
    ['leave the annotation alone with an empty file', '[ ]', '', '[ ]'],
  ])('properties %s', async (_, annotation, file, expected) => {
    const { metadata } = await templateOf({
      annotations: { 'olm.properties': annotation },
      files: { 'metadata/properties.yaml': file },
    });
    expect(metadata.annotations['olm.properties']).toBe(expected);
  });
});

describe('unsupported bundles', () => {
  const ruled = (group, resource) => ({ webhooks: [hook({ rules: [{ apiGroups: [group], resources: [resource] }] })] });
  const converting = (fields) => ({ webhooks: [converter()], objects: [crd()], spec: OWNS_OVENS, ...fields });

  test.each([
    [{ modes: ['MultiNamespace'] }, 'it supports none of the install modes'],
    [
      { spec: { apiservicedefinitions: { owned: [{ group: 'bakery.test', version: 'v1' }] } } },
      'the API service "v1.bakery.test"',
    ],
    [{ deployments: [deployment(), deployment()] }, 'more than one Deployment named "baker"'],
    [{ deployments: [deployment('Baker')] }, 'the Deployment name "Baker" is not a DNS subdomain'],
    [{ deployments: [{}] }, 'the Deployment name "" is not a DNS subdomain (it is empty)'],
    [{ objects: [crd(), crd()] }, 'more than one CRD named "ovens.bakery.test"'],
    [{ spec: OWNS_OVENS }, 'it owns the CRD "ovens.bakery.test", but lacks it'],
    [{ objects: [object('Pod', 'helper')] }, 'it ships the Pod "helper"'],
    [{ webhooks: [hook(), hook()] }, 'more than one webhook of the type "ValidatingAdmissionWebhook"'],
    [{ webhooks: [hook({ generateName: 'check-' })] }, 'the webhook name "check-" is not a DNS subdomain'],
    [{ webhooks: [hook({ deploymentName: 'cook' })] }, 'needs the Deployment "cook"'],
    [ruled('*', 'pods'), 'a rule on the group "*"'],
    [ruled('olm.operatorframework.io', 'clustercatalogs'), 'a rule on the group "olm.operatorframework.io"'],
    [ruled('admissionregistration.k8s.io', '*'), 'a rule on "*" in the group'],
    [
      ruled('admissionregistration.k8s.io', 'ValidatingWebhookConfigurations'),
      'a rule on "ValidatingWebhookConfigurations"',
    ],
    [
      converting({ modes: ['AllNamespaces', 'MultiNamespace'] }),
      'only the install mode AllNamespaces, and not "MultiNamespace"',
    ],
    [converting({ spec: {} }), 'which the bundle does not own'],
    [
      converting({ webhooks: [converter(), converter({ generateName: 'again' })] }),
      '"ovens.bakery.test" more than once',
    ],
    [converting({ objects: [crd({ preserveUnknownFields: true })] }), 'may not set preserveUnknownFields'],
    [
      {
        deployments: [deployment('a.b'), deployment('a-b')],
        webhooks: ['a.b', 'a-b'].map((name) => hook({ generateName: name, deploymentName: name })),
      },
      'it would generate the Service "a-b-service" twice',
    ],
  ])('case %# is refused, and the message has its cause', async (parts, cause) => {
    await expect(render(parts)).rejects.toMatchObject({
      reason: 'UnsupportedBundle',
      message: expect.stringContaining(cause),
    });
  });

  test('the message names every cause, and the way out', async () => {
    await expect(render({ objects: [object('Pod', 'helper')], spec: OWNS_OVENS })).rejects.toThrow(
      'the bundle bakery.v1 is not supported: it owns the CRD "ovens.bakery.test", but lacks it; it ships the Pod "helper", ' +
        'and a bundle may not ship that kind. Choose another version of the package, or ask its authors to change the bundle',
    );
  });

  test('the message stays short, however many causes there are', async () => {
    const deployments = Array.from({ length: 500 }, (_, index) => deployment(String(index).padEnd(2000, 'X')));
    await expect(render({ deployments })).rejects.toThrow(/^.{1000,16000}; and 470 more\. Choose/);
  });

  test('two different Secrets of one name are refused without their values', async () => {
    const objects = ['hunter2', 'hunter3'].map((word) => object('Secret', 'login', { stringData: { word } }));
    await expect(render({ objects })).rejects.toThrow(/^(?!.*hunter).*it ships the Secret "login" twice/);
  });
});

describe('install modes', () => {
  const [ALL, OWN, SINGLE] = ['AllNamespaces', 'OwnNamespace', 'SingleNamespace'];

  test.each([
    [[ALL], undefined, ''],
    [[ALL, OWN, SINGLE], undefined, ''],
    [[OWN], 'shop', 'shop'],
    [[SINGLE], 'street', 'street'],
  ])('a bundle with %j can watch %s', async (modes, watched, annotation) => {
    const { metadata } = await templateOf({ modes }, watched);
    expect(metadata.annotations).toEqual({ 'olm.targetNamespaces': annotation, 'olm.operatorNamespace': 'shop' });
  });

  test.each([
    [[OWN], undefined, /mode AllNamespaces; set .* to "shop"$/],
    [[OWN, SINGLE], undefined, /mode AllNamespaces; set .* to the namespace to watch$/],
    [[OWN], 'street', /mode SingleNamespace; set .* to "shop"$/],
    [[ALL, SINGLE], 'shop', /mode OwnNamespace; set .* to a namespace other than "shop", or remove it/],
    [[ALL], 'street', /mode SingleNamespace; remove spec.config.inline.watchNamespace or the annotation/],
  ])('a bundle with %j cannot watch %s', async (modes, watched, message) => {
    await expect(render({ modes }, watched)).rejects.toMatchObject({
      reason: 'InvalidConfiguration',
      message: expect.stringMatching(message),
    });
  });

  const configured = (inline, annotation) =>
    watchNamespaceOf({
      metadata: { annotations: { [WATCH_NAMESPACE]: annotation } },
      spec: { config: inline && { inline } },
    });

  test.each([
    [undefined, undefined, undefined],
    [{ watchNamespace: null }, undefined, undefined],
    [{ watchNamespace: 'a' }, 'b', 'a'],
    [{ watchNamespace: null }, 'b', 'b'],
    [undefined, 'b', 'b'],
  ])('the config %j and the annotation %j give the namespace %j', (inline, annotation, watchNamespace) => {
    expect(configured(inline, annotation)).toStrictEqual({ watchNamespace });
  });

  test.each([
    [{ watchNamespace: 'a', watchNamespaces: ['a'] }, undefined, 'remove "watchNamespaces"'],
    [{ watchNamespace: ['a'] }, undefined, 'spec.config.inline.watchNamespace is not a string'],
    [{ watchNamespace: '' }, 'b', 'spec.config.inline.watchNamespace is not the name of a namespace: it is empty'],
    [{ watchNamespace: 'a.b' }, undefined, '"a.b" must consist of'],
    [{ watchNamespace: 'a'.repeat(64) }, undefined, 'it has 64 characters'],
    [undefined, 'a,b', `the annotation ${WATCH_NAMESPACE} is not the name of a namespace`],
  ])('the config %j and the annotation %j are refused', (inline, annotation, problem) => {
    expect(configured(inline, annotation)).toEqual({ problem: expect.stringContaining(problem) });
  });
});

describe('permissions', () => {
  const parts = {
    modes: ['AllNamespaces', 'SingleNamespace'],
    permissions: [{ serviceAccountName: 'sa', rules: [READ_PODS] }],
  };
  const subjects = [{ kind: 'ServiceAccount', name: 'sa', namespace: 'shop' }];

  test.each([
    [61, 63],
    [62, 64],
    [63, 63],
  ])('a base of %i characters and a suffix of one give a name of %i', (base, length) => {
    expect(join('a'.repeat(base), 'b')).toBe(`${'a'.repeat(length - 2)}-b`);
  });

  test.each([
    [{}, '{"serviceAccountName":"","rules":null}\n'],
    [{ rules: [], serviceAccountName: 'a' }, '{"serviceAccountName":"a","rules":[]}\n'],
    [
      { rules: [{ nonResourceURLs: ['/<&>'], resources: [], apiGroups: [''] }] },
      '{"serviceAccountName":"","rules":[{"verbs":null,"apiGroups":[""],"nonResourceURLs":["/\\u003c\\u0026\\u003e"]}]}\n',
    ],
  ])('%j is hashed as Go writes it', (permission, text) => {
    expect(permissionJson(permission)).toBe(text);
  });

  test('with one namespace watched, they are granted only there', async () => {
    const text = '{"serviceAccountName":"sa","rules":[{"verbs":["get"],"apiGroups":[""],"resources":["pods"]}]}\n';
    const name = `bakery.v1-sa-${BigInt(`0x${createHash('sha224').update(text).digest('hex')}`).toString(36)}`;
    const common = { apiVersion: RBAC, metadata: { name, namespace: 'street' } };
    expect(await render({ ...parts, deployments: [] }, 'street')).toEqual([
      object('ServiceAccount', 'sa', { metadata: { namespace: 'shop' } }),
      { ...common, kind: 'Role', rules: [READ_PODS] },
      {
        ...common,
        kind: 'RoleBinding',
        subjects,
        roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name },
      },
    ]);
  });

  test('with all namespaces watched, they are granted everywhere, with the right to read namespaces', async () => {
    const objects = await render({ ...parts, clusterPermissions: parts.permissions });
    const namespaces = { apiGroups: [''], resources: ['namespaces'], verbs: ['get', 'list', 'watch'] };
    const roles = ofKind(objects, 'ClusterRole');
    expect(roles.map(({ rules }) => rules)).toEqual([[READ_PODS], [READ_PODS, namespaces]]);
    expect(ofKind(objects, 'ClusterRoleBinding')).toMatchObject(
      roles.map(({ metadata }) => ({ metadata, subjects, roleRef: metadata })),
    );
    expect(ofKind(objects, 'Role')).toEqual([]);
  });

  test('no account means the default one, which is not created', async () => {
    const objects = await render({ clusterPermissions: [{ rules: [READ_PODS] }] });
    expect(ofKind(objects, 'ServiceAccount')).toEqual([]);
    expect(ofKind(objects, 'ClusterRoleBinding')).toMatchObject([{ subjects: [{ name: 'default' }] }]);
  });
});

describe('Deployments and webhooks', () => {
  test("a pod has the CSV's annotations, then its own, then the namespaces", async () => {
    const template = { metadata: { annotations: { b: 'pod', 'olm.targetNamespaces': 'pod' } } };
    const deployments = [{ name: 'baker', label: { tier: 'one' }, spec: { revisionHistoryLimit: 9, template } }];
    const { metadata, spec } = await first('Deployment', { annotations: { a: 'csv', b: 'csv' }, deployments });
    expect(metadata).toEqual({ name: 'baker', namespace: 'shop', labels: { tier: 'one' } });
    expect(spec.revisionHistoryLimit).toBe(1);
    expect(spec.template.metadata.annotations).toEqual({
      a: 'csv',
      b: 'pod',
      'olm.targetNamespaces': '',
      'olm.operatorNamespace': 'shop',
    });
  });

  test('only a Deployment with webhooks gets a Service and a certificate', async () => {
    const objects = await render({
      deployments: [deployment('cook'), deployment('head.baker')],
      webhooks: [hook({ deploymentName: 'head.baker' })],
    });
    expect(objects.map(({ kind, metadata }) => `${kind} ${metadata.name}`)).toEqual([
      'Deployment cook',
      'Deployment head.baker',
      'Service head-baker-service',
      'Issuer head-baker-service-cert-selfsigned-issuer',
      'Certificate head-baker-service-cert',
      'ValidatingWebhookConfiguration check.bakery.test',
    ]);
    expect(objects[0].spec.template.spec).toEqual({ containers: [{ name: 'main' }] });
    expect(objects[4].spec).toMatchObject({
      secretName: 'head-baker-service-cert',
      issuerRef: { name: objects[3].metadata.name },
    });
    expect(objects[4].spec.dnsNames).toContain('head-baker-service.shop.svc');
  });

  test('the Service has each distinct port, in order', async () => {
    const ports = [
      { containerPort: 9443 },
      {},
      { containerPort: 443, targetPort: 443 },
      { containerPort: 80, targetPort: 'web' },
    ];
    const webhooks = ports.map((port, index) => hook({ ...port, generateName: `h${index}` }));
    expect((await first('Service', { webhooks })).spec).toEqual({
      selector: { app: 'baker' },
      ports: [
        { name: '80', port: 80, targetPort: 'web' },
        { name: '443', port: 443, targetPort: 443 },
        { name: '9443', port: 9443, targetPort: 9443 },
      ],
    });
  });

  test.each([
    ['Validating', {}],
    ['Mutating', { reinvocationPolicy: 'IfNeeded' }],
  ])('a %s webhook sees only the watched namespace, and has no port unless the bundle gives one', async (type, own) => {
    const copied = {
      rules: [{ apiGroups: [''] }],
      failurePolicy: 'Ignore',
      matchPolicy: 'Exact',
      objectSelector: { matchLabels: { a: 'b' } },
      sideEffects: 'None',
      timeoutSeconds: 3,
      admissionReviewVersions: ['v1'],
    };
    const webhooks = [
      hook({ ...copied, type: `${type}AdmissionWebhook`, webhookPath: '/check', reinvocationPolicy: 'IfNeeded' }),
    ];
    const configuration = await first(
      `${type}WebhookConfiguration`,
      { modes: ['SingleNamespace'], webhooks },
      'street',
    );
    expect(configuration.metadata.annotations).toEqual({ 'cert-manager.io/inject-ca-from': 'shop/baker-service-cert' });
    expect(configuration.webhooks).toEqual([
      {
        ...copied,
        ...own,
        name: 'check.bakery.test',
        clientConfig: { service: { namespace: 'shop', name: 'baker-service', path: '/check' } },
        namespaceSelector: {
          matchExpressions: [{ key: 'kubernetes.io/metadata.name', operator: 'In', values: ['street'] }],
        },
      },
    ]);
  });

  test('a converted CRD is led to the Service', async () => {
    const webhooks = [converter({ containerPort: 8443, admissionReviewVersions: ['v1'] })];
    const { metadata, spec } = await first('CustomResourceDefinition', {
      webhooks,
      objects: [crd({ conversion: { strategy: 'None' } })],
      spec: OWNS_OVENS,
    });
    const service = { namespace: 'shop', name: 'baker-service', path: '/', port: 8443 };
    expect(metadata.annotations).toEqual({ 'cert-manager.io/inject-ca-from': 'shop/baker-service-cert' });
    expect(spec.conversion).toEqual({
      strategy: 'Webhook',
      webhook: { clientConfig: { service }, conversionReviewVersions: ['v1'] },
    });
  });

  test("the certificate replaces the bundle's own volumes, and no mount is left without its volume", async () => {
    const mounts = (...names) => names.map((name) => ({ name, mountPath: `/${name}` }));
    const pod = {
      volumes: ['tls', 'data', 'webhook-cert'].map((name) => ({ name, emptyDir: {} })),
      containers: [
        { volumeMounts: [{ name: 'tls', mountPath: CERTS }] },
        { volumeMounts: mounts('tls', 'data', 'webhook-cert') },
      ],
      initContainers: [{ volumeMounts: mounts('tls', 'data', 'webhook-cert') }, {}],
    };
    const { spec } = await templateOf({ deployments: [deployment('baker', pod)], webhooks: [hook()] });
    const own = [
      { name: 'webhook-cert', mountPath: CERTS },
      { name: 'apiservice-cert', mountPath: '/apiserver.local.config/certificates' },
    ];
    expect(spec.volumes.map(({ name, secret }) => [name, secret?.secretName, secret?.items[1].path])).toEqual([
      ['data', undefined, undefined],
      ['webhook-cert', 'baker-service-cert', 'tls.key'],
      ['apiservice-cert', 'baker-service-cert', 'apiserver.key'],
    ]);
    expect(spec.containers).toEqual([{ volumeMounts: own }, { volumeMounts: [...mounts('data'), ...own] }]);
    expect(spec.initContainers).toEqual([{ volumeMounts: mounts('data', 'webhook-cert') }, {}]);
  });
});

describe('shipped objects', () => {
  test.each([
    ['ConfigMap', 'shop'],
    ['RoleBinding', 'shop'],
    ['ServiceMonitor', 'shop'],
    ['ClusterRoleBinding', 'theirs'],
    ['VerticalPodAutoscaler', 'theirs'],
  ])('a %s ends up in the namespace %s, and is otherwise unchanged', async (kind, namespace) => {
    const inside = (at) =>
      object(kind, 'a', { metadata: { namespace: at }, subjects: [{ namespace: 'theirs' }], odd: null });
    expect(await first(kind, { objects: [{ apiVersion: 'v1', kind: 'List', items: [inside('theirs')] }] })).toEqual(
      inside(namespace),
    );
  });

  test('an object without an apiVersion gets the usual one of its kind', async () => {
    const bare = (kind) => ({ kind, metadata: { name: 'a' } });
    const objects = await render({
      deployments: [],
      objects: [bare('ClusterRole'), { kind: 'List', items: [bare('Secret')] }],
    });
    expect(objects.map(({ apiVersion }) => apiVersion)).toEqual([RBAC, 'v1']);
  });

  test('of an object that is also generated, the shipped account and the generated Service remain', async () => {
    const account = object('ServiceAccount', 'sa', { imagePullSecrets: [{ name: 'pull' }] });
    const service = object('Service', 'baker-service', { spec: { ports: [{ port: 1 }] } });
    const objects = await render({
      permissions: [{ serviceAccountName: 'sa' }],
      webhooks: [hook()],
      objects: [account, service],
    });
    expect(ofKind(objects, 'ServiceAccount')).toMatchObject([account]);
    expect(ofKind(objects, 'Service')).toMatchObject([{ spec: { ports: [{ port: 443 }] } }]);
  });

  test("equal objects are merged, but another group's kind of the same name is a different object", async () => {
    const secret = object('Secret', 'a');
    const objects = await render({
      deployments: [],
      clusterPermissions: [{}, {}],
      objects: [secret, secret, { ...secret, apiVersion: 'bakery.test/v1' }],
    });
    expect(objects.map(({ kind }) => kind)).toEqual(['Secret', 'Secret', 'ClusterRole', 'ClusterRoleBinding']);
  });
});

test('a bundle is plain JSON, and neither rendering nor a change to the result alters it', async () => {
  const bundle = await read({
    permissions: [{ rules: [READ_PODS] }],
    webhooks: [hook(), converter()],
    objects: [crd(), object('ClusterRole', 'a')],
    spec: OWNS_OVENS,
  });
  const before = JSON.stringify(bundle);
  const objects = renderBundle(bundle, { namespace: 'shop' });
  expect(renderBundle(JSON.parse(before), { namespace: 'shop' })).toEqual(objects);
  for (const { metadata } of objects) metadata.name = 'changed';
  expect(JSON.stringify(bundle)).toBe(before);
});
