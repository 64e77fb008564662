import { finalizerAction } from '../../../workflows/lifecycle/finalizer.ts';

const OURS = 'example.test/ours';
const deleted = { deletionTimestamp: '2026-01-01T00:00:00Z' };

test.each([
  [OURS, {}, 'add-finalizer'],
  [OURS, { finalizers: ['other'] }, 'add-finalizer'],
  [OURS, { finalizers: ['other', OURS] }, 'reconcile'],
  [OURS, { ...deleted, finalizers: ['other', OURS] }, 'cleanup'],
  [OURS, { ...deleted, finalizers: ['other'] }, 'wait-for-others'],
  [undefined, { finalizers: [OURS] }, 'reconcile'],
  [undefined, { ...deleted, finalizers: [OURS] }, 'wait-for-others'],
])('a controller with the finalizer %s, on %j: %s', (name, metadata, action) => {
  expect(finalizerAction({ finalizer: name && { name } }, metadata)).toBe(action);
});
