import * as fc from 'fast-check';
import { chartMetadata, chartOf, escapeForTemplate } from '../../../../activities/helm/chart.ts';
import { redact } from '../../../../activities/helm/redact.ts';
import { limitsWithDefaults } from '../../../../activities/registry/limits.ts';
import { ownerOf, manifestToInstall } from '../../../../activities/release/ownership.ts';
import { storedYaml } from '../../../../controllers/kuberpak/node/unpack/stored-yaml.ts';
import { decodeFile } from '../../../../lib/documents/decode.ts';
import { parseYaml } from '../../../../lib/documents/yaml.ts';
import { decide } from '../../../../resources/release/decision.ts';

const resource = { apiVersion: 'olm/v1', kind: 'BundleInstance', metadata: { name: 'mine', uid: 'u1' } };
const instance = { resource, nameLabel: 'kuberpak.io/bundle-instance-name' };
const object = (apiVersion, kind, metadata = {}, body = {}) => ({
  apiVersion,
  kind,
  metadata: { name: 'x', ...metadata },
  ...body,
});
const KEEP = { 'helm.sh/resource-policy': 'keep' };

describe('what was found decides what is done', () => {
  const deployed = { revision: 2, state: 'deployed' };
  const pending = (expiresIn) => ({ revision: 2, state: 'pending', status: 'pending-upgrade', expiresIn });
  const failed = (undo) => ({ revision: 2, state: 'failed', undo });
  const same = { digest: 'd', released: true, drifted: [] };
  const other = { ...same, released: false };
  const drifted = { ...same, drifted: ['Service web'] };
  const problem = { reason: 'BundleLookupFailed', message: 'gone', remedy: 'person' };
  const cutOff = { reason: 'UpgradeFailed', message: 'too slow', remedy: 'retry' };
  const rejection = { digest: 'd', message: 'invalid' };
  const rejected = (reason) => ({ problem: { reason, message: 'invalid', remedy: 'person', rejected: 'd' } });
  const wait = (delay) => ({ problem: expect.objectContaining({ remedy: 'wait', delay }) });

  test.each([
    ['no release', { content: other }, {}, { action: 'install' }],
    ['the same content', { release: deployed, content: same }, {}, {}],
    ['drift', { release: deployed, content: drifted }, {}, { action: 'repair' }],
    ['drift that comes back at once', { release: deployed, content: drifted }, { tried: ['repair'] }, {}],
    ['other content', { release: deployed, content: other }, {}, { action: 'upgrade' }],
    ['a failed install', { release: failed('discard') }, { problem }, { action: 'discard' }],
    ['a failed upgrade', { release: failed('rollBack') }, { problem }, { action: 'rollBack' }],
    ['a failed rollback', { release: failed(), content: other }, {}, { action: 'upgrade' }],
    [
      'a rollback that could not begin',
      { release: failed('rollBack'), content: other },
      { tried: ['rollBack'] },
      { action: 'upgrade' },
    ],
    ['a rejected install', { content: other }, { rejection }, rejected('InstallFailed')],
    ['a rejected upgrade', { release: deployed, content: other }, { rejection }, rejected('UpgradeFailed')],
    ['new content after a rejection', { content: { ...other, digest: 'e' } }, { rejection }, { action: 'install' }],
    ['a young pending revision', { release: pending(60_000) }, {}, wait(2000)],
    ['one about to expire', { release: pending(5) }, {}, wait(5)],
    ['one that this pass left', { release: pending(5) }, { problem: cutOff }, { problem: cutOff }],
    ['one past the time limit', { release: pending(0) }, { problem }, { action: 'abandon' }],
    ['an exposed CRD', { release: pending(5), exposed: ['CRD x'] }, { problem }, { action: 'secure' }],
    ['unusable content', { release: deployed, problem }, {}, { problem }],
    ['a failure in this pass', { release: deployed, content: other }, { problem }, { problem }],
  ])('%s', (_, found, memory, decision) => {
    expect(decide({ exposed: [], ...found }, { tried: [], ...memory })).toEqual(decision);
  });
});

describe('an installed object', () => {
  const owned = [expect.objectContaining({ uid: 'u1', controller: true })];
  const own = { ownerReferences: [{ uid: 'other' }], annotations: { 'helm.sh/resource-policy': 'delete' } };

  test.each([
    ['a CRD', object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', own), 'keep', undefined],
    ['a Namespace', object('v1', 'Namespace'), 'keep', undefined],
    ['a kept one', object('v1', 'Secret', { annotations: KEEP }), 'keep', undefined],
    ['a namesake of a CRD', object('x.example/v1', 'CustomResourceDefinition'), undefined, owned],
    ['any other', object('v1', 'Secret', own), 'delete', owned],
  ])('is kept or owned, never both: %s', (_, manifest, policy, owners) => {
    const { annotations, ownerReferences } = manifestToInstall(manifest, instance, 'ns').metadata;
    expect([annotations['helm.sh/resource-policy'], ownerReferences]).toEqual([policy, owners]);
  });

  const of = (name, annotations) => ({
    labels: { 'kuberpak.io/bundle-instance-name': name },
    annotations: { 'meta.helm.sh/release-name': name, ...annotations },
  });
  const controller = (uid) => ({ ownerReferences: [{ kind: 'BundleInstance', name: 'mine', uid, controller: true }] });
  test.each([
    ['owned by the instance', controller('u1'), false, 'self'],
    ['marked as its own', of('mine'), false, 'self'],
    ['released, and stripped of its marks', {}, true, 'self'],
    ['unmarked', {}, false, 'other'],
    ['of an earlier instance of its name', { ...of('mine'), ...controller('u0') }, false, 'other'],
    ['taken by another release', { ...of('mine', { 'meta.helm.sh/release-name': 'x' }) }, true, 'other'],
    ['being deleted', { ...of('mine'), deletionTimestamp: 'now' }, true, 'other'],
    ["another instance's", of('theirs'), false, 'other'],
    ["another instance's, and kept", of('theirs', KEEP), true, 'sibling'],
  ])('is told by its marks: %s', (_, metadata, released, type) => {
    expect(ownerOf(object('v1', 'Secret', metadata), instance, released).type).toBe(type);
  });
});

describe('a manifest', () => {
  const pieces = [
    '{',
    '}',
    '\\',
    '"',
    '<no value>',
    '<<',
    '\n---\n',
    '\u0085',
    '\u2028',
    'on',
    '0755',
    '1_0',
    '~',
    ' ',
  ];
  const text = fc.oneof(fc.string({ unit: fc.constantFrom(...pieces) }), fc.string({ unit: 'binary' }));
  const values = fc.dictionary(text, fc.oneof(text, fc.integer(), fc.array(text)), { noNullPrototype: true });
  const read = (yaml) => parseYaml(yaml, { file: 'f', line: 1 }, limitsWithDefaults())[0].value;

  test("holds nothing that Helm's templates act on, and reads back unchanged", async () => {
    await fc.assert(
      fc.property(values, (data) => {
        expect(escapeForTemplate({ data })).not.toMatch(/\{\{|<no value>|\n---/);
        expect(read(escapeForTemplate({ data }))).toEqual({ data });
      }),
      { seed: 1 },
    );
  });

  test('reads back unchanged from the YAML in its ConfigMap', async () => {
    await fc.assert(
      fc.asyncProperty(values, async (data) => {
        const documents = await Array.fromAsync(decodeFile('f', [Buffer.from(storedYaml({ data }))]));
        expect(documents.map(({ value }) => value)).toEqual([{ data }]);
      }),
      { seed: 1, examples: [[{ '2024_08': ['0X1F', '0B11', '1_e3', '-_1', 'a\u2028  b\n'] }]] },
    );
  });

  test.each([
    ['1.2.3-rc.1', '1.2.3-rc.1'],
    ['01.2', '0.0.0'],
    ['', '0.0.0'],
  ])('of version "%s" goes in a chart of version %s', (version, expected) => {
    expect(JSON.parse(chartOf(chartMetadata('x', version), [])['Chart.yaml']).version).toBe(expected);
  });
});

test.each([
  [
    'Service "x" is invalid: spec.type: Unsupported value: "Odd": supported values: "ClusterIP", "NodePort"',
    'Service "x" is invalid: spec.type: Unsupported value: "…": supported values: "ClusterIP", "NodePort"',
  ],
  ['patch: Invalid value: "{\\"data\\":{\\"k\\":\\"v\\"}}": bad', 'patch: Invalid value: "…": bad'],
  ['Invalid value: core.Spec{A:[]int{1}, B:"}"}: immutable', 'Invalid value: core.Spec{…}: immutable'],
  ['got map[a:[1 2] b:map[c:d]], want text', 'got {…}, want text'],
  ['cut off: {"a":"b', 'cut off: {…}'],
  ['denied: hunter2 or aHVudGVyMg== or swordfish', 'denied: … or … or …'],
  ['User "steward" cannot create resource "roles"', 'User "steward" cannot create resource "roles"'],
])('an error keeps its cause and loses its values: %s', (message, expected) => {
  const secret = object('v1', 'Secret', {}, { stringData: { a: 'hunter2' }, data: { b: btoa('swordfish\n') } });
  expect(redact(message, [secret])).toBe(expected);
});

test("an error keeps an object's name even if a Secret holds the same word", () => {
  const objects = [
    object('v1', 'Secret', {}, { stringData: { user: 'postgres' } }),
    object('v1', 'Pod', { name: 'postgres' }),
  ];
  expect(redact('Pod postgres: no postgres', objects)).toBe('Pod postgres: no …');
});
