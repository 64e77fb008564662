import { mayCollide } from '../../../../activities/cloud/group-id.ts';
import { batched } from '../../../../lib/batched.ts';
import { withCondition } from '../../../../resources/conditions.ts';

test('a condition keeps its place, and its time until its status changes', () => {
  const ready = (status, reason) => ({ type: 'Ready', status, reason, message: '' });
  const first = withCondition(undefined, ready('True', 'One'), 1500);
  const both = withCondition(first, { ...ready('True', 'One'), type: 'Other' }, 2000);
  const after = (status) => withCondition(both, ready(status, 'Two'), 9000);
  expect(after('True')).toEqual([{ ...ready('True', 'Two'), lastTransitionTime: '1970-01-01T00:00:01Z' }, both[1]]);
  expect(after('False')).toEqual([{ ...ready('False', 'Two'), lastTransitionTime: '1970-01-01T00:00:09Z' }, both[1]]);
});

const GCP = 'projects/p/zones/z/instanceGroupManagers';

test.each([
  ['one', 'other', true],
  ['one', `${GCP}/one`, false],
  [`${GCP}/one`, `${GCP}/other`, false],
  [`${GCP}/one`, `https://www.googleapis.com/compute/v1/${GCP}/one`, true],
  ['projects/malformed', 'projects/malformed', false],
])('whether a write to %s may move %s is %s', (one, other, expected) => {
  expect(mayCollide(one, other)).toBe(expected);
});

test('those who ask during a load share the next one, even if the first fails', async () => {
  const loads = [];
  const ask = batched(() => loads[loads.push(Promise.withResolvers()) - 1].promise);
  const first = ask();
  await Promise.resolve();
  const later = Promise.all([ask(), ask()]);
  expect(loads).toHaveLength(1);

  loads[0].reject(new Error('down'));
  await expect(first).rejects.toThrow('down');
  await new Promise(setImmediate);
  loads[1].resolve('fresh');
  expect([await later, loads.length]).toEqual([['fresh', 'fresh'], 2]);
});
