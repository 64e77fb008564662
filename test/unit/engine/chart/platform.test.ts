import { render } from '../../../support/chart.ts';
import { EVERYTHING, notesOf, on, podsIn, podsOf } from './support.ts';

const temporal = { trial: on };
const UNPRIVILEGED = { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } };

test("a role's scheduling replaces the top-level one, which applies to all other pods", async () => {
  const placement = (name) => ({
    nodeSelector: { [name]: 'true' },
    tolerations: [{ key: name }],
    affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey: name }] } },
    topologySpreadConstraints: [{ topologyKey: name, maxSkew: 1, whenUnsatisfiable: 'DoNotSchedule' }],
    priorityClassName: name,
  });
  const chosen = { ...placement('top').topologySpreadConstraints[0], labelSelector: { matchLabels: { a: 'b' } } };
  const pods = await podsOf({
    ...placement('top'),
    temporal,
    roles: {
      cloud: placement('cloud'),
      helm: { tolerations: [], topologySpreadConstraints: [] },
      registry: { topologySpreadConstraints: [chosen] },
    },
  });
  expect(pods).toMatchObject({ cloud: placement('cloud'), controller: placement('top'), temporal: placement('top') });
  expect(pods.cloud.nodeSelector).toEqual({ cloud: 'true' });
  expect([pods.helm.tolerations, pods.helm.topologySpreadConstraints]).toEqual([undefined, undefined]);
  expect(pods.registry.topologySpreadConstraints).toEqual([chosen]);
  for (const name of ['cloud', 'controller', 'dispatcher', 'temporal']) {
    const [{ labelSelector }] = pods[name].topologySpreadConstraints;
    expect(labelSelector.matchLabels['app.kubernetes.io/component']).toBe(name);
  }
});

test('security contexts are merged into the restricted ones, and null removes a field', async () => {
  const { cloud, helm } = await podsOf({
    podSecurityContext: { runAsUser: 1000660000, fsGroup: null },
    securityContext: { capabilities: { add: ['NET_BIND_SERVICE'] } },
    roles: {
      helm: {
        podSecurityContext: { runAsUser: null, runAsGroup: 0 },
        securityContext: { readOnlyRootFilesystem: false },
      },
    },
  });
  expect(cloud.podSecurityContext).toEqual({ ...UNPRIVILEGED, runAsUser: 1000660000, runAsGroup: 1000 });
  expect(helm.podSecurityContext).toEqual({ ...UNPRIVILEGED, runAsGroup: 0 });
  const shared = { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'], add: ['NET_BIND_SERVICE'] } };
  expect(cloud.securityContext).toEqual({ ...shared, readOnlyRootFilesystem: true });
  expect(helm.securityContext).toEqual({ ...shared, readOnlyRootFilesystem: false });
});

test.each(['split', 'single'])('with platformAssignsUser, no pod of the %s layout names a user', async (layout) => {
  const pods = Object.values(await podsOf({ layout, temporal, platformAssignsUser: true }));
  expect(pods.map(({ podSecurityContext }) => podSecurityContext)).toEqual(pods.map(() => UNPRIVILEGED));
});

test('a setting can come from a Secret or a ConfigMap, and a role can override either form with the other', async () => {
  const [secret, map] = ['secretKeyRef', 'configMapKeyRef'].map((ref) => ({ [ref]: { name: 'a', key: 'b' } }));
  const { cloud, helm } = await podsOf({
    env: { A: { valueFrom: secret }, B: 'text', C: { valueFrom: secret } },
    roles: { cloud: { env: { A: 'text', B: { valueFrom: map }, C: { valueFrom: map } } } },
  });
  expect([helm.env.A, helm.env.B, helm.env.C]).toEqual([secret, 'text', secret]);
  expect([cloud.env.A, cloud.env.B, cloud.env.C]).toEqual(['text', map, map]);
});

test('common labels are on every object, pod and claim, and in no selector', async () => {
  const commonLabels = { 'example.com/team': '123', release: 'common' };
  const objects = await render({
    ...EVERYTHING,
    commonLabels,
    temporal,
    dashboard: on,
    networkPolicy: { ...on, temporalFrom: [{ namespaceSelector: {} }] },
    catalog: { volume: { storageClass: 'fast' } },
    alerts: { ...on, labels: { release: 'own' } },
  });
  const claim = podsIn(objects).registry.volumes.at(-1).ephemeral.volumeClaimTemplate;
  for (const { kind, metadata } of [...objects(), ...objects('Deployment').map(({ spec }) => spec.template), claim]) {
    expect(metadata.labels).toMatchObject({ ...commonLabels, ...(kind === 'PrometheusRule' && { release: 'own' }) });
  }
  const selectors = objects().map(({ spec }) => [spec?.selector, spec?.podSelector, spec?.ingress]);
  expect(JSON.stringify(selectors)).not.toContain('example.com/team');
});

test.each([
  ['v1.24.17-eks-5e0fdde', undefined],
  ['v1.26.15-gke.1469001', undefined],
  ['v1.27.0-gke.100', 'AlwaysAllow'],
])('on Kubernetes %s, the eviction policy for unhealthy pods is %s', async (version, policy) => {
  const [{ spec }] = (await render({}, { flags: ['--kube-version', version] }))('PodDisruptionBudget');
  expect(spec.unhealthyPodEvictionPolicy).toBe(policy);
});

test('Kubernetes 1.23 is rejected', () =>
  expect(render({}, { flags: ['--kube-version', 'v1.23.17'] })).rejects.toThrow(/requires kubeVersion: >=1.24/));

test('the notes warn of full access, unless Steward only observes', async () => {
  const { controllers } = EVERYTHING;
  expect((await notesOf({ controllers })).match(/full access/g)).toHaveLength(2);
  const observing = await notesOf({ controllers, observeOnly: true });
  expect(observing).toMatch(/only observes.*\n.*including Secrets/);
  expect(observing).not.toContain('full access');
});

const valueFrom = { configMapKeyRef: { name: 'a', key: 'b' } };
test.each([
  [{ env: { WORKLOADS_NAMESPACE: { valueFrom } } }, /env.WORKLOADS_NAMESPACE must be plain text/],
  [{ env: { STEWARD_GLOBAL_PULL_SECRET: { valueFrom } } }, /env.STEWARD_GLOBAL_PULL_SECRET must be plain text/],
  [{ env: { A: valueFrom } }, /env\/A.*missing property 'valueFrom'/],
  [{ env: { A: { valueFrom: { secretKeyRef: { name: 'a' } } } } }, /secretKeyRef.*missing property 'key'/],
  [{ scope: { namespaces: [{}] } }, /scope\/namespaces\/0/],
  [{ commonLabels: { team: 'a b' } }, /commonLabels\/team/],
  [{ commonLabels: { 'app.kubernetes.io/name': 'a' } }, /the chart sets app.kubernetes.io\/name itself/],
  [{ podSecurityContext: { runAsUser: 'root' } }, /podSecurityContext\/runAsUser/],
  [{ roles: { helm: { securityContext: { fsGroup: 1 } } } }, /helm\/securityContext.*'fsGroup' not allowed/],
  [{ roles: { helm: { topologySpreadConstraints: [{ maxSkew: 1 }] } } }, /topologySpreadConstraints\/0.*topologyKey/],
])('%j is rejected, and the error says why', (values, cause) => expect(render(values)).rejects.toThrow(cause));
