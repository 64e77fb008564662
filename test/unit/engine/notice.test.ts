import { steward } from '../../../controllers/index.ts';
import { detailsOf } from '../../../workflows/lifecycle/details.ts';
import { noticeOf } from '../../../workflows/lifecycle/notice.ts';

const controller = { name: 'widget', advice: { NoPaint: 'Buy <colour> paint.' } };
const subject = { program: 'shop', controller, ref: { namespace: 'a', name: 'b' } };
const stateOf = (phase, reason, outcome, more) => ({
  phase,
  reason,
  message: 'it is wrong',
  since: '2026-01-02T03:04:05.678Z',
  lastPass: { outcome },
  ...more,
});

test.each([
  ['Blocked', 'NoPaint', 'blocked', 'Blocked: NoPaint', /^Buy/, 'reconcile'],
  ['Blocked', 'Malformed', 'blocked', 'Blocked: Malformed', /^Correct the field/, 'reconcile'],
  ['Blocked', 'Unheard', 'blocked', 'Blocked: Unheard', /^Fix the problem/, 'reconcile'],
  ['Waiting', 'Unheard', 'waiting', 'Waiting: Unheard', /checks again by itself/, 'reconcile'],
  ['Waiting', 'ChangesPlanned', 'waiting', 'Waiting: ChangesPlanned', /--observe-only/, 'plan'],
  ['Retrying', 'PassFailed', 'failed', 'Retrying: PassFailed', /keeps retrying/, 'reconcile'],
  ['Suspended', 'Suspended', 'converged', 'Suspended', /Resume it/, 'resume'],
  ['Deleting', 'NoPaint', 'blocked', 'Deleting, cleanup is blocked: NoPaint', /^Buy/, 'reconcile'],
  ['Deleting', 'AwaitingFinalizers', 'failed', 'Deleting: AwaitingFinalizers', /remaining finalizers/, 'describe'],
])('%s with %s after a pass that %s has a notice', (phase, reason, outcome, problem, advice, verb) => {
  expect(noticeOf(subject, stateOf(phase, reason, outcome))).toEqual({
    problem,
    since: '2026-01-02 03:04:05 UTC',
    message: 'it is wrong',
    whatToDo: expect.stringMatching(advice),
    thenRun: `shop ${verb} widget/a/b`,
  });
});

test.each([
  ['Converged', undefined],
  ['Deleting', undefined],
  ['Reconciling', 'StaleRead'],
])('%s with the reason %s has no notice', (phase, reason) => {
  expect(noticeOf(subject, stateOf(phase, reason))).toBeUndefined();
});

test('a suspension dates from when it was seen, and not from an earlier problem', () => {
  const state = stateOf('Suspended', 'Suspended', 'blocked', { idleSince: '2026-02-03T04:05:06.000Z' });
  expect(noticeOf(subject, state).since).toBe('2026-02-03 04:05:06 UTC');
});

test("an object's name stays one word of the command", () => {
  const { thenRun } = noticeOf({ ...subject, ref: { name: 'a b;c' } }, stateOf('Blocked', 'NoPaint'));
  expect(thenRun).toBe("shop reconcile 'widget/a b;c'");
});

test('every built-in controller has advice, and each piece fits on the screen below a long message', () => {
  for (const { advice } of steward.controllers) {
    expect(Object.values(advice).filter((text) => text.length > 140)).toEqual([]);
  }
});

test("a workflow's details keep a message as text", () => {
  const message = '`![x](http://127.0.0.1/)` | <b>\n# title';
  const recent = [
    { startedAt: '2026-01-02T03:04:05.000Z', causes: [message], outcome: 'blocked', reason: 'R', message },
  ];
  const details = detailsOf({ phase: 'Blocked', reason: 'R', message, failures: 0, recent });
  expect(details.replace(/`[^`\n]*`/g, '')).not.toMatch(/http|<b>|title/);
  expect(details).toContain('http://127.0.0.1/');
});

test("a workflow's details keep advice as text", () => {
  const state = stateOf('Blocked', 'NoPaint');
  expect(detailsOf({ ...state, recent: [] }, undefined, noticeOf(subject, state))).toContain(
    '**What to do:** Buy \\<colour\\> paint. Then run `shop reconcile widget/a/b`',
  );
});
