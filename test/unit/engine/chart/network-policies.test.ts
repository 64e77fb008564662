import { render } from '../../../support/chart.ts';
import { byRole, on, podsIn, selects, TRIAL } from './support.ts';

const inNamespace = (name) => ({ namespaceSelector: { matchLabels: { name } } });
const toPort = (port) => [{ ports: [{ port }] }];

/** Describes each pod's policy: its rules as "<port> <peers>", with the pods that a peer selects by name. */
async function policiesOf(values) {
  const objects = await render(values);
  const pods = Object.entries(podsIn(objects));
  const podsFor = ({ matchLabels }) =>
    pods.filter(([, { labels }]) => selects(matchLabels, labels)).map(([name]) => name);
  const peer = ({ podSelector, namespaceSelector }) =>
    podSelector ? podsFor(podSelector) : Object.values(namespaceSelector.matchLabels ?? ['any pod']);
  const rule = ({ ports, from, to }) => `${ports[0].port} ${(from ?? to)?.flatMap(peer).join() ?? 'anywhere'}`;
  return Object.fromEntries(
    Object.entries(byRole(objects('NetworkPolicy'))).map(([name, { spec }]) => {
      expect(podsFor(spec.podSelector)).toEqual([name]);
      const rules = spec.policyTypes.map((type) => [type, (spec[type.toLowerCase()] ?? []).map(rule)]);
      return [name, Object.fromEntries(rules)];
    }),
  );
}

test('pods of the cluster reach only metrics and catalogs, and only Steward reaches the trial Temporal', async () => {
  expect(await policiesOf({ ...TRIAL, networkPolicy: on })).toEqual({
    all: { Ingress: ['8081 any pod', '8083 all,any pod'] },
    temporal: { Ingress: ['7233 all'] },
  });
});

test('the trial Temporal has its policy even if the others are off', async () => {
  expect(await policiesOf(TRIAL)).toEqual({ temporal: { Ingress: ['7233 all'] } });
});

test('an empty list of peers admits nobody, where Kubernetes would admit everybody', async () => {
  const networkPolicy = { ...on, metricsFrom: [], catalogsFrom: [] };
  expect(await policiesOf({ controllers: ['cluster-catalog-v1'], networkPolicy })).toEqual({
    dispatcher: { Ingress: [] },
    controller: { Ingress: [] },
    registry: { Ingress: ['8083 registry'] },
  });
});

test('each role gets the egress that it needs, and a role without permissions cannot reach the API server', async () => {
  const egress = { ...on, apiServer: toPort(6443), temporal: toPort(7000), extra: toPort(3128) };
  const { cloud, registry } = await policiesOf({
    networkPolicy: { ...on, egress },
    roles: { cloud: { extraEgress: toPort(443) } },
  });
  const dns = ['53 anywhere', '5353 openshift-dns'];
  expect(cloud.Egress).toEqual([...dns, '7000 anywhere', '3128 anywhere', '443 anywhere']);
  expect(registry.Egress).toEqual([...dns, '8083 registry', '6443 anywhere', '7000 anywhere', '3128 anywhere']);
});

test("the single pod gets its roles' egress, and the trial Temporal gets none", async () => {
  const networkPolicy = {
    ...on,
    metricsFrom: [inNamespace('monitoring')],
    catalogsFrom: [inNamespace('olm')],
    temporalFrom: [inNamespace('keda')],
    egress: { ...on, apiServer: toPort(6443) },
  };
  expect(await policiesOf({ ...TRIAL, networkPolicy, roles: { cloud: { extraEgress: toPort(443) } } })).toEqual({
    all: {
      Ingress: ['8081 monitoring', '8083 all,olm'],
      Egress: ['53 anywhere', '5353 openshift-dns', '7233 temporal', '8083 all', '6443 anywhere', '443 anywhere'],
    },
    temporal: { Ingress: ['7233 all,keda'], Egress: [] },
  });
});

test.each([
  [{ egress: on }, {}, /networkPolicy.egress.apiServer needs a rule/],
  [{ egress: { ...on, apiServer: toPort(443) } }, {}, /networkPolicy.egress.temporal needs a rule/],
  [{ enabled: false, egress: on }, {}, /networkPolicy.egress.enabled needs networkPolicy.enabled/],
  [{ metricsFrom: [] }, { serviceMonitor: on }, /needs networkPolicy.metricsFrom to admit Prometheus/],
  [{}, { ...TRIAL, keda: on }, /needs networkPolicy.temporalFrom to admit KEDA/],
  [{ catalogsFrom: [{ podSelector: { app: 'olm' } }] }, {}, /catalogsFrom\/0\/podSelector.*'app' not allowed/],
  [{ egress: { extra: [{ ipBlock: {} }] } }, {}, /egress\/extra\/0.*'ipBlock' not allowed/],
])('%j with %j is rejected, and the error says why', (networkPolicy, values, cause) =>
  expect(render({ ...values, networkPolicy: { ...on, ...networkPolicy } })).rejects.toThrow(cause),
);
