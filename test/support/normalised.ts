/** Manifests that the API server stores differently from how they are written. */
import { once } from 'node:events';
import https from 'node:https';
import { json } from 'node:stream/consumers';
import { crdFor, kindOf } from './bundles.ts';
import { selfSignedCertificate } from './certificate.ts';
import { eventually } from './eventually.ts';
import { configMap } from './operator.ts';

export function deploymentSpec(app) {
  const container = {
    name: 'manager',
    image: 'registry.example/manager:1',
    imagePullPolicy: '',
    args: ['--leader-elect'],
    env: [
      { name: 'EMPTY', value: '' },
      { name: 'POD', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } },
    ],
    ports: [{ containerPort: 8080 }],
    resources: { limits: { cpu: 0.5, memory: '1024Mi' }, requests: { cpu: '100m', memory: '1e6' } },
    volumeMounts: [],
    misspelt: true,
  };
  const pod = { hostNetwork: false, nodeSelector: { pool: 'a' }, containers: [container] };
  const template = { metadata: { creationTimestamp: null, labels: { app } }, spec: pod };
  return { replicas: 1, strategy: {}, selector: { matchLabels: { app } }, template };
}

export const deployment = (name) => ({
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: { name },
  spec: deploymentSpec(name),
});

export const SECRET = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'login' }, stringData: { word: 'hush' } };

const claim = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1024Mi' } }, misspelt: true };
const { selector, template } = deploymentSpec('store');
export const STATEFUL_SET = {
  apiVersion: 'apps/v1',
  kind: 'StatefulSet',
  metadata: { name: 'store' },
  spec: {
    serviceName: 'store',
    selector,
    template,
    volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: claim }],
  },
};

const crd = crdFor(kindOf('normalised.example', 'Dial', 'dials'));
const fields = { size: { type: 'integer' }, mode: { type: 'string', default: 'on' }, empty: { type: 'object' } };
const spec = { type: 'object', properties: fields };
crd.spec.versions[0].schema.openAPIV3Schema = { type: 'object', properties: { spec }, misspelt: true };
const dial = (name) => ({
  apiVersion: 'normalised.example/v1',
  kind: 'Dial',
  metadata: { name },
  spec: { size: 1, pruned: true, empty: { pruned: true } },
});
export const CRD_WITH_DIALS = [crd, dial('first'), dial('second')];

/** The webhook of `useRewriter` changes one of this ConfigMap's values, and removes the other. */
export const REWRITTEN = configMap('rewritten', { host: 'public', debug: 'on' }, { labels: { rewritten: 'true' } });

export function useRewriter(world) {
  const { cert, key } = selfSignedCertificate();
  const patch = btoa(JSON.stringify([{ op: 'replace', path: '/data', value: { host: 'mirror' } }]));
  async function answer(request, response) {
    const verdict = { uid: (await json(request)).request.uid, allowed: true, patchType: 'JSONPatch', patch };
    const review = { apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', response: verdict };
    response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(review));
  }
  const server = https.createServer({ cert, key }, (request, response) => void answer(request, response));

  beforeAll(async () => {
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const webhook = {
      name: 'rewriter.example.com',
      clientConfig: { url: `https://127.0.0.1:${server.address().port}`, caBundle: btoa(cert) },
      rules: [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE', 'UPDATE'], resources: ['configmaps'] }],
      objectSelector: { matchLabels: REWRITTEN.metadata.labels },
      admissionReviewVersions: ['v1'],
      sideEffects: 'None',
    };
    const { connection } = world.api;
    await connection.json({
      method: 'POST',
      path: '/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations',
      body: { metadata: { name: 'rewriter' }, webhooks: [webhook] },
    });
    const probe = { method: 'POST', path: '/api/v1/namespaces/default/configmaps', query: { dryRun: 'All' } };
    await eventually(async () =>
      expect((await connection.json({ ...probe, body: REWRITTEN })).data.host).toBe('mirror'),
    );
  });
  afterAll(() => server.close().closeAllConnections());
}
