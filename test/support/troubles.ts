/** Trouble in one corner of a cluster, for the tests and the benchmark of isolation. */
import { once } from 'node:events';
import https from 'node:https';
import { json } from 'node:stream/consumers';
import { KeptnWorkloadVersion } from '../../controllers/keptn/kinds.ts';
import { selfSignedCertificate } from './certificate.ts';
import { eventually } from './eventually.ts';
import { REFERENCE } from './keptn.ts';

const ADMISSION = '/apis/admissionregistration.k8s.io/v1';
const NEW_VERSIONS = [
  {
    apiGroups: [KeptnWorkloadVersion.group],
    apiVersions: ['v1'],
    operations: ['CREATE'],
    resources: ['keptnworkloadversions'],
  },
];

/** A `spec.metadata` of 1.1 MB. */
export const HUGE_METADATA = Object.fromEntries(
  Array.from({ length: 1100 }, (_, key) => [`key-${key}`, 'x'.repeat(1000)]),
);

const selectorOf = (namespace) => ({ matchLabels: { 'kubernetes.io/metadata.name': namespace } });

/** Gives the function that removes it again. */
async function install(world, plural, body) {
  const { connection } = world.api;
  await connection.json({ method: 'POST', path: `${ADMISSION}/${plural}`, body });
  return () => connection.json({ method: 'DELETE', path: `${ADMISSION}/${plural}/${body.metadata.name}` });
}

/** Admission plugins take a moment to hear of a new rule. */
function untilRefused(world, namespace, text) {
  const { group, kind, plural } = KeptnWorkloadVersion;
  const spec = { app: 'a', version: '1', workloadName: 'probe', resourceReference: REFERENCE };
  const body = { apiVersion: `${group}/v1`, kind, metadata: { name: 'probe' }, spec };
  const probe = {
    method: 'POST',
    path: `/apis/${group}/v1/namespaces/${namespace}/${plural}`,
    query: { dryRun: 'All' },
  };
  return eventually(async () => {
    const answer = await world.api.connection.json({ ...probe, body }).then(() => 'admitted', String);
    if (!answer.includes(text)) throw new Error(answer);
  });
}

/** A webhook that never answers about a KeptnWorkloadVersion in the namespace. `waiting` has the names that it holds. */
export async function hangWebhook(world, namespace, timeoutSeconds = 10) {
  const waiting = new Set();
  const { cert, key } = selfSignedCertificate();
  async function hold(request, response) {
    const { name } = (await json(request)).request;
    if (name === 'probe') return response.writeHead(500).end();
    waiting.add(name);
    response.on('close', () => waiting.delete(name));
  }
  const server = https.createServer({ cert, key }, (request, response) => void hold(request, response));
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');

  const webhook = {
    name: 'hanging.example.com',
    clientConfig: { url: `https://127.0.0.1:${server.address().port}`, caBundle: btoa(cert) },
    rules: NEW_VERSIONS,
    namespaceSelector: selectorOf(namespace),
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    timeoutSeconds,
  };
  const remove = await install(world, 'validatingwebhookconfigurations', {
    metadata: { name: namespace },
    webhooks: [webhook],
  });
  await untilRefused(world, namespace, webhook.name);
  return { waiting, restore: () => remove().then(() => server.close().closeAllConnections()) };
}

/** Installs an admission policy that denies all that it matches. Gives the function that lifts it. */
async function deny(world, name, matchConstraints, message) {
  const metadata = { name };
  const validations = [{ expression: 'false', message, reason: 'Forbidden' }];
  await install(world, 'validatingadmissionpolicies', { metadata, spec: { matchConstraints, validations } });
  const spec = { policyName: name, validationActions: ['Deny'] };
  return install(world, 'validatingadmissionpolicybindings', { metadata, spec });
}

/** An admission policy that refuses every KeptnWorkloadVersion in the namespace. */
export async function refuseVersions(world, namespace) {
  const matchConstraints = { resourceRules: NEW_VERSIONS, namespaceSelector: selectorOf(namespace) };
  const restore = await deny(world, namespace, matchConstraints, 'this namespace is frozen');
  await untilRefused(world, namespace, 'frozen');
  return { restore };
}

/** An admission policy that refuses every update of this object, except of its status. */
export async function denyUpdates(world, object) {
  const { kind, name } = object;
  const rule = { apiGroups: [kind.group], apiVersions: ['*'], operations: ['UPDATE'], resources: [kind.plural] };
  const restore = await deny(world, name, { resourceRules: [{ ...rule, resourceNames: [name] }] }, 'not now');
  await eventually(() => expect(object.annotate({ probe: crypto.randomUUID() })).rejects.toThrow('not now'));
  return { restore };
}

/** A webhook that cannot be called, and so fails each change of this object's annotations with a server error. */
export async function breakAnnotating(world, object) {
  const { kind, name } = object;
  const server = https.createServer().on('connection', (socket) => socket.destroy());
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  const annotationsOf = (version) => `${version}.metadata.?annotations.orValue({})`;
  const expression = `object.metadata.name == '${name}' && ${annotationsOf('object')} != ${annotationsOf('oldObject')}`;
  const webhook = {
    name: 'broken.example.com',
    clientConfig: { url: `https://127.0.0.1:${server.address().port}` },
    rules: [{ apiGroups: [kind.group], apiVersions: ['*'], operations: ['UPDATE'], resources: [kind.plural] }],
    matchConditions: [{ name: 'annotates', expression }],
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
  };
  const remove = await install(world, 'validatingwebhookconfigurations', { metadata: { name }, webhooks: [webhook] });
  await eventually(() => expect(object.annotate({ probe: crypto.randomUUID() })).rejects.toThrow(webhook.name));
  return { restore: () => remove().then(() => server.close()) };
}

/** Waits until this many workflows match a visibility query. */
export function untilCounted(world, query, count) {
  return eventually(async () => {
    const counted = await world.temporal((client) => client.workflow.count(`ExecutionStatus = "Running" AND ${query}`));
    if (counted.count < count) throw new Error(`only ${counted.count} of ${count} workflows have ${query}`);
  }, 180_000);
}
