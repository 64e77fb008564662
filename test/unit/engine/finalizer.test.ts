import { jest } from '@jest/globals';
import { runPass } from '../../../infra/testing/index.ts';
import { converged } from '../../../workflows/api/index.ts';
import { finalizerAction } from '../../../workflows/lifecycle/finalizer.ts';
import { ownPart } from '../../../workflows/lifecycle/revision.ts';
import { machine } from '../../fixtures/machines/controller.ts';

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

describe('a controller with two finalizers', () => {
  const SECOND = 'example.test/second';
  const cleanup = jest.fn(async () => converged());
  const controller = {
    ...machine,
    conditions: false,
    reconcile: async () => converged(),
    finalizer: { name: OURS, others: [SECOND], cleanup },
  };
  const passOn = (metadata) => runPass(controller, { metadata: { name: 'a', ...metadata }, spec: {} });

  test.each([
    [[], [OURS, SECOND]],
    [
      [SECOND, 'other'],
      [SECOND, 'other', OURS],
    ],
  ])('adds those that %j lacks in one write', async (finalizers, expected) => {
    const { object, writes } = await passOn({ finalizers });
    expect(object.metadata.finalizers).toEqual(expected);
    expect(writes).toHaveLength(1);
  });

  test.each([[[OURS]], [[SECOND]], [[OURS, SECOND]]])('cleans up once after %j, and removes them', async (held) => {
    cleanup.mockClear();
    const { object } = await passOn({ ...deleted, finalizers: [...held, 'other'] });
    expect(cleanup).toHaveBeenCalledTimes(1);
    expect(object.metadata.finalizers).toEqual(['other']);
  });

  test('gets a pass when either is removed', () => {
    const partWith = (...finalizers) => ownPart(controller, {}, { object: { metadata: { name: 'a', finalizers } } });
    expect([partWith(OURS), partWith(SECOND)]).not.toContain(partWith(OURS, SECOND));
  });
});
