/** What a member's record says after its passes, and what that exempts from the policies. */
import { exemptionOf } from '../../../../activities/change-policy/ask.ts';
import { createMemberActivities } from '../../../../activities/change-policy/member-activities.ts';
import { ApiError } from '../../../../activities/kubernetes/api-error.ts';
import { recordAfter } from '../../../../resources/change-policy/report.ts';

const change = { from: 'A', to: 'B', id: 1, state: 'Started', startedAt: 0, inputs: 'first', permits: {} };
const started = { uid: 'm', version: 1, change, health: { phase: 'Progressing', since: 0 } };
const after = (record, pass) =>
  recordAfter({ record, verdicts: {} }, { uid: 'm', phase: 'Converged', inputs: 'first', ...pass }, 5) ?? record;

test.each([
  ['in the pass that asks', [{ wanted: 'B', inputs: 'edited' }], 'B', undefined],
  ['in a later pass', [{}], 'B', undefined],
  ['after an edit', [{ inputs: 'edited' }], undefined, undefined],
  [
    'after a failure and an edit',
    [{ phase: 'Progressing', reason: 'PassFailed' }, { inputs: 'edited' }],
    undefined,
    true,
  ],
  ['after it was blocked', [{ phase: 'Blocked', reason: 'Rejected' }, {}], undefined, true],
])('a change that converges %s', (_, passes, reached, uncertain) => {
  const record = passes.reduce((earlier, pass) => after(earlier, pass), started);
  expect([record.change.state, record.reached, record.change.uncertain]).toEqual(['Done', reached, uncertain]);
});

test('going back is no repair once a held change may have been made by hand', () => {
  const done = after(started);
  expect(exemptionOf(done, { from: 'C', to: 'B' })).toBe('repair');
  const held = { ...done, request: { from: 'B', to: 'C', id: 2, after: {}, heldBy: [] } };
  expect(exemptionOf(after(held), { from: 'C', to: 'B' })).toBeUndefined();
});

test('while the policies may not be read, only a new change waits', async () => {
  const api = { list: () => Promise.reject(new ApiError(403, { message: 'forbidden' })) };
  const activities = createMemberActivities({ api });
  const holdOf = async (known, to) => (await activities.ask({ controller: 'c', known, from: 'A', to }, {})).hold?.type;
  const holds = [await holdOf(started, 'B'), await holdOf(after(started), 'B'), await holdOf(started, 'C')];
  expect(holds).toEqual([undefined, undefined, 'undecided']);
});
