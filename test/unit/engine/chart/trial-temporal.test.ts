import { NAMESPACE, render, roleOf } from '../../../support/chart.ts';
import { byRole, notesOf, on, podsIn, podsOf, selects, TRIAL } from './support.ts';

test("Steward and KEDA use the trial Temporal, which creates Steward's namespace and does not call home", async () => {
  const objects = await render({
    temporal: { namespace: 'a$(B)', trial: on },
    keda: on,
    networkPolicy: { temporalFrom: [{ namespaceSelector: {} }] },
  });
  const { temporal, ...pods } = podsIn(objects);
  const service = byRole(objects('Service')).temporal;
  const addresses = [
    ...Object.values(pods).map(({ env }) => env.TEMPORAL_ADDRESS),
    ...objects('ScaledObject').map(({ spec }) => spec.triggers[0].metadata.endpoint),
  ];
  expect(new Set(addresses)).toEqual(new Set([`${service.metadata.name}.${NAMESPACE}.svc:7233`]));
  const portOf = (target) => temporal.ports.find(({ name }) => name === target).containerPort;
  expect(service.spec.ports.map(({ port, targetPort }) => `${port}:${portOf(targetPort)}`)).toEqual([
    '7233:7233',
    '8233:8233',
  ]);
  expect(temporal.args).toContain('--namespace=a$$(B)');
  expect(temporal).toMatchObject({
    env: { TEMPORAL_VERSION_CHECK_DISABLED: '1' },
    automountServiceAccountToken: false,
    podSecurityContext: pods.controller.podSecurityContext,
    securityContext: pods.controller.securityContext,
  });
});

test('only its own Service selects the trial Temporal, and that selects nothing else', async () => {
  const objects = await render({ ...TRIAL, serviceMonitor: on });
  const pods = Object.entries(podsIn(objects));
  const selected = objects('Service').map((service) => [
    service.metadata.name,
    pods.filter(([, { labels }]) => selects(service.spec.selector, labels)).map(([name]) => name),
  ]);
  expect(Object.fromEntries(selected)).toEqual({
    'steward-catalogs': ['all'],
    'steward-metrics': ['all'],
    'steward-temporal': ['temporal'],
  });
  const { matchLabels } = objects('ServiceMonitor')[0].spec.selector;
  const scraped = objects('Service').filter(({ metadata }) => selects(matchLabels, metadata.labels));
  expect(scraped.map(roleOf)).toEqual(['metrics']);
});

test('its image can come from a mirror', async () => {
  const image = { repository: 'mirror.example/temporal', tag: '1.8.0@sha256:abc' };
  const { temporal } = await podsOf({ image: { pullSecrets: ['pull'] }, temporal: { trial: { ...on, image } } });
  expect(temporal).toMatchObject({
    image: 'mirror.example/temporal:1.8.0@sha256:abc',
    imagePullSecrets: [{ name: 'pull' }],
  });
});

test("its pod does not name Steward's version, so an upgrade keeps its database", async () => {
  const { temporal, all } = await podsOf(TRIAL);
  expect([temporal, all].map(({ labels }) => 'app.kubernetes.io/version' in labels)).toEqual([false, true]);
});

test('the notes say that it is not for production, and to clean up before it is gone', async () => {
  const notes = await notesOf(TRIAL);
  expect(notes).toContain('The trial Temporal is not for production');
  expect(notes).toMatch(/steward uninstall .*\n +helm uninstall/);
});

test.each([
  [{ apiKeySecret: 'key' }, {}, /temporal.apiKeySecret: the trial Temporal has no TLS/],
  [{ tls: on }, {}, /temporal.tls.enabled: the trial Temporal has no TLS/],
  [{ tls: { clientSecret: 'client' } }, {}, /temporal.tls.clientSecret: the trial Temporal has no TLS/],
  [{ address: 'temporal.example:7233' }, {}, /temporal.address: Steward can use only one Temporal/],
  [{}, { TEMPORAL_TLS: true }, /remove TEMPORAL_TLS or temporal.trial.enabled/],
])('%j with env %j contradicts it, and the error says why', (temporal, env, cause) =>
  expect(render({ temporal: { ...temporal, trial: on }, env })).rejects.toThrow(cause),
);
