import { mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { ApplicationFailure } from '@temporalio/workflow';
import { withManifests } from '../../../activities/kubernetes/manifest-activities.ts';
import { ManifestOverlay } from '../../../activities/kubernetes/manifest-overlay.ts';
import { readManifests } from '../../../cli/commands/plan/files.ts';
import { planAffected } from '../../../cli/commands/plan/manifest-plan.ts';
import { steward } from '../../../controllers/index.ts';
import { ConfigMap } from '../../../controllers/kuberpak/kinds.ts';
import { ManifestReads } from '../../../workflows/lifecycle/manifest-reads.ts';
import { parseInput } from '../../../workflows/lifecycle/messages.ts';
import { scratchFolder } from '../../support/program.ts';

const map = (name) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name } });

function folderWith(files) {
  const folder = scratchFolder('manifests');
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    writeFileSync(path.join(folder, name), typeof content === 'string' ? content : JSON.stringify(content));
  }
  return folder;
}

describe('-f', () => {
  const names = async (...args) => (await readManifests(...args)).map(({ manifest }) => manifest.metadata.name);
  const folder = folderWith({
    'b.yml': map('b'),
    'a.json': { apiVersion: 'v1', kind: 'List', items: [map('a1'), map('a2')] },
    'c.txt': map('c'),
    'b/d.yaml': map('d'),
  });

  test("reads a folder's YAML and JSON files in order, and those of its folders only with -R", async () => {
    expect(await names([folder])).toEqual(['a1', 'a2', 'b']);
    expect(await names([folder], true)).toEqual(['a1', 'a2', 'd', 'b']);
  });

  test('reads a named file whatever its extension', async () => {
    expect(await names([path.join(folder, 'c.txt'), path.join(folder, 'b')])).toEqual(['c', 'd']);
  });

  test.each([
    ['a.yaml', { 'a.yaml': '# nothing\n---\n' }, /no objects in .*a.yaml/],
    ['.', { 'inner/a.yaml': map('a') }, /has no file that ends in .*add -R/],
    ['.', { 'a.yaml': map('a'), 'b.yaml': 'kind: A\nb: [' }, /b.yaml, line \d/],
    ['.', { 'a.yaml': 'apiVersion: v1\nkind: A\n' }, /a.yaml, line 1: the A has no valid metadata.name/],
    ['missing.yaml', {}, /no such file.*missing.yaml/],
  ])('refuses %s among %j', async (name, files, message) => {
    await expect(names([path.join(folderWith(files), name)])).rejects.toThrow(message);
  });
});

describe('a worker that knows nothing of manifests', () => {
  test('fails the plan if it runs the workflow', async () => {
    const result = async () => ({ steps: [], outcome: 'converged' });
    const client = { workflow: { start: async () => ({ result }) } };
    const session = { program: steward, options: { timeout: 1000 }, askTemporal: (action) => action(client) };
    const target = { controller: steward.controllers[0], ref: { name: 'a' } };
    const { plan } = await planAffected(session, { target, follows: [] }, []);
    expect(plan).toMatchObject({ outcome: 'failed', reason: 'WorkerOutdated' });
  });

  test.each([
    ['returns a bare result', async () => ({ release: {} })],
    ['returns nothing', async () => undefined],
    ['fails', () => Promise.reject(ApplicationFailure.nonRetryable('no', 'BlockedError', 'Reason'))],
  ])('is noticed if its activity %s', async (_, activity) => {
    const reads = new ManifestReads([]);
    await expect(reads.unwrap('helm', activity())).rejects.toThrow('the plan stops here');
    expect(reads.outdatedRole).toBe('helm');
  });
});

test.each([
  [{}, [], true],
  [{ namespaces: ['other'] }, [], false],
  [{ labelSelector: 'a=b' }, [], false],
  [{ labelSelector: 'a=b' }, ['a=b'], true],
])(
  'a worker with the scope %j judges a manifest that matches %j, not the live object',
  async (scope, matches, opens) => {
    const ref = { namespace: 'shop', name: 'a' };
    const parsed = { object: { ...map('a'), metadata: ref } };
    const manifests = new ManifestOverlay([{ kind: 'ConfigMap', parsed, matches }]);
    const activities = withManifests({ open: async () => ({ reading: 'live' }) }, [ConfigMap], scope);
    const { reading } = await activities.open({ kind: 'ConfigMap', ref }, { manifests });
    expect(reading).toBe(opens ? parsed : undefined);
  },
);

test('a plan takes all the manifests in its input, or none', () => {
  const good = { kind: 'ConfigMap', parsed: { object: map('a') }, matches: [] };
  const parse = (manifests) => parseInput('a', 'plan-1/a/b', { name: 'b', plan: true, manifests }).manifests;
  expect(parse([good])).toEqual([good]);
  expect(parse([good, { ...good, parsed: {} }])).toBeUndefined();
});
