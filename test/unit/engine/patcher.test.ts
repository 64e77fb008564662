import { applyPatch } from '../../../resources/changes.ts';
import { Patcher } from '../../../workflows/api/index.ts';

function patcherOf(object) {
  const writes = [];
  async function patch(_kind, base, change) {
    writes.push([base.metadata.resourceVersion, change]);
    return applyPatch(applyPatch(base, change), { metadata: { resourceVersion: base.metadata.resourceVersion + 1 } });
  }
  const cluster = { patch, patchStatus: (kind, base, status) => patch(kind, base, { status }) };
  return { writes, patcher: new Patcher(cluster, {}, object) };
}

test('it writes nothing that is so already', async () => {
  const metadata = { resourceVersion: 1, labels: { a: '1' } };
  const { patcher, writes } = patcherOf({ metadata, status: { a: 1, b: [2] } });
  await patcher.setStatus({ b: [2], a: 1, c: undefined });
  await patcher.setLabel('a', '1');
  await patcher.setAnnotation('absent', undefined);
  expect(writes).toEqual([]);
});

test('each write names only what differs, and builds on the last one', async () => {
  const { patcher, writes } = patcherOf({ metadata: { resourceVersion: 1 }, status: { same: 1, gone: 2 } });
  await patcher.setStatus({ same: 1, added: 3 });
  await patcher.setAnnotation('note', 'text');
  await patcher.setAnnotation('note', undefined);
  expect(writes).toEqual([
    [1, { status: { gone: null, added: 3 } }],
    [2, { metadata: { annotations: { note: 'text' } } }],
    [3, { metadata: { annotations: { note: null } } }],
  ]);
  expect(patcher.object.status).toEqual({ same: 1, added: 3 });
});
