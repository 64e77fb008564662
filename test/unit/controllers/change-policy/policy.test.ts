import { waveIndexOf } from '../../../../activities/change-policy/policy.ts';
import { matcherOf } from '../../../../activities/change-policy/selector.ts';
import { windowStateAt } from '../../../../activities/change-policy/windows.ts';
import { policyWith, wave } from './support/fixtures.ts';

const window = (fields) => ({ windows: [{ cron: '0 9 * * *', duration: '1h', ...fields }] });
const expression = (operator, values) => ({ matchExpressions: [{ key: 'env', operator, values }] });

describe('a policy', () => {
  test.each([
    ['spec.windows[0].cron', window({ cron: '61 * * * *' })],
    ['spec.windows[0].cron', window({ cron: '0 0 9 * * *' })],
    ['spec.windows[0].cron', window({ cron: '0 9 30 2 *' })],
    ['spec.windows[0].cron', window({ cron: '2099-01-01T09:00:00' })],
    ['spec.windows[0].cron', window({ cron: '' })],
    ['spec.windows[0].timeZone', window({ timeZone: 'Mars/Olympus' })],
    ['spec.windows[0].timeZone', window({ timeZone: '' })],
    ['spec.windows[0].duration', window({ duration: '0' })],
    ['spec.timeout', { timeout: '0s' }],
    ['spec.timeout', { timeout: '30 minutes' }],
    ['spec.waves[0].soak', { waves: [wave('a', { soak: '367d' })] }],
    ['spec.waves[1].name', { waves: [wave('a'), wave('a')] }],
    ['spec.waves[0].name', { waves: [wave('rest')] }],
    ['spec.waves[0].selector', { waves: [{ name: 'a' }, wave('b')] }],
    ['spec.waves[0].maxConcurrent', { waves: [wave('a', { maxConcurrent: 0 })] }],
    ['spec.waves[0].maxConcurrent', { waves: [wave('a', { maxConcurrent: '101%' })] }],
    ['spec.waves[0].maxConcurrent', { waves: [wave('a', { maxConcurrent: '3' })] }],
    ['spec.waves[0].selector.matchExpressions[0].values', { waves: [{ name: 'a', selector: expression('In') }] }],
    ['spec.selector.matchExpressions[0].values', { selector: expression('Exists', ['prod']) }],
  ])('with a bad %s names it, and keeps its members (%#)', (field, spec) => {
    const policy = policyWith(spec);
    expect(policy.problem).toContain(`${field}: `);
    expect(policy.selects({})).toBe(true);
  });

  test('is told that a schedule has five fields, unless it has a name', () => {
    const problemWith = (cron) => policyWith(window({ cron })).problem;
    for (const cron of ['mondays', '0 0 9 * * *']) expect(problemWith(cron)).toContain('expected five fields');
    expect(['@daily', ' 0  9 * * MON-THU '].map(problemWith)).toEqual([undefined, undefined]);
  });

  test('with a mistake outside its selector holds nobody else', () => {
    const policy = policyWith({ selector: { matchLabels: { env: 'prod' } }, timeout: '0' });
    expect(['prod', 'dev'].map((env) => policy.selects({ labels: { env } }))).toEqual([true, false]);
  });

  test.each([
    [{}, 'all'],
    [{ waves: [wave('b'), wave('a')] }, 'a'],
    [{ waves: [{ name: 'first', selector: {} }, wave('a')] }, 'first'],
    [{ waves: [wave('b')] }, 'rest'],
    [{ namespaces: ['other'] }, undefined],
  ])('%j puts a resource into the wave %s', (spec, name) => {
    const policy = policyWith(spec);
    expect(policy.waves[waveIndexOf(policy, { namespace: 'shop', labels: { track: 'a' } })]?.name).toBe(name);
  });

  test.each([
    [undefined, Infinity],
    [3, 3],
    ['1%', 1],
    ['25%', 3],
    ['100%', 10],
  ])('with the limit %s lets %d of 10 change at once', (maxConcurrent, limit) => {
    expect(policyWith({ waves: [{ name: 'all', maxConcurrent }] }).waves[0].limitFor(10)).toBe(limit);
  });
});

test.each([
  [{}, [true, true, true]],
  [{ matchLabels: { env: 'prod' } }, [true, false, false]],
  [expression('In', ['prod', 'dev']), [true, true, false]],
  [expression('NotIn', ['prod']), [false, true, true]],
  [expression('Exists'), [true, true, false]],
  [expression('DoesNotExist'), [false, false, true]],
  [{ matchLabels: { env: 'prod' }, ...expression('NotIn', ['prod']) }, [false, false, false]],
  [{ matchExpressions: [{ key: 'constructor', operator: 'Exists' }] }, [false, false, false]],
  [{ namespaces: ['shop'] }, [true, false, false]],
])('the selector %j matches as in Kubernetes', (selector, expected) => {
  const resources = [{ namespace: 'shop', labels: { env: 'prod' } }, { namespace: 'lab', labels: { env: 'dev' } }, {}];
  expect(resources.map(matcherOf(selector))).toEqual(expected);
});

// In 2030, Berlin's clocks go forward on 31 March, and back on 27 October, both at 01:00 UTC.
test.each([
  ['opens at its start', '0 9 * * *', '1h', '01-07T08:00', { closesAt: '01-07T09:00' }],
  ['is closed at its end', '0 9 * * *', '1h', '01-07T09:00', { opensAt: '01-08T08:00' }],
  ['waits through the weekend', '0 9 * * 1-4', '7h', '01-10T15:00', { opensAt: '01-14T08:00' }],
  ['lasts past midnight', '0 22 * * 1', '6h', '01-08T01:00', { closesAt: '01-08T03:00' }],
  ['lasts until its latest opening ends', '* 9 * * *', '1h', '01-07T08:30:30', { closesAt: '01-07T09:30' }],
  ['follows the clocks forward', '0 9 * * *', '1h', '03-30T12:00', { opensAt: '03-31T07:00' }],
  ['follows the clocks back', '0 9 * * *', '1h', '10-26T12:00', { opensAt: '10-27T08:00' }],
  ['in the skipped hour opens after it', '30 2 * * *', '10m', '03-30T12:00', { opensAt: '03-31T01:00' }],
  ['in the skipped hour keeps its length', '30 2 * * *', '1h', '03-31T01:45', { closesAt: '03-31T02:00' }],
  ['in the repeated hour opens the first time', '30 2 * * *', '10m', '10-27T00:35', { closesAt: '10-27T00:40' }],
  ['in the repeated hour opens only once', '30 2 * * *', '10m', '10-27T01:35', { opensAt: '10-28T01:30' }],
  ['in the repeated hour keeps its length', '30 2 * * *', '2h', '10-27T01:45', { closesAt: '10-27T02:30' }],
])('a window %s', (_, cron, duration, now, { opensAt, closesAt }) => {
  const at = (time) => time && Date.parse(`2030-${time}Z`);
  const { windows } = policyWith(window({ cron, duration, timeZone: 'Europe/Berlin' }));
  expect(windowStateAt(windows, at(now))).toEqual({ open: !opensAt, opensAt: at(opensAt), closesAt: at(closesAt) });
});
