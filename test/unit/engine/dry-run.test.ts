import { steward } from '../../../controllers/index.ts';
import { applyPatch, fieldChanges } from '../../../resources/changes.ts';
import { parseSelector } from '../../../resources/selector.ts';
import { configure } from '../../../workers/config/configure.ts';
import { readEnvironment } from '../../../workers/config/environment.ts';
import { blocked, converged } from '../../../workflows/api/outcome.ts';
import { DryRun, observeOnlyResult, planOf } from '../../../workflows/lifecycle/dry-run.ts';

describe('a described patch', () => {
  const changes = (object, patch, strategic) => fieldChanges(object, applyPatch(object, patch, strategic));

  test('names each leaf that is added, changed or removed, and no other', () => {
    const object = { spec: { a: 1, b: { c: 2 }, d: [1], same: 0 } };
    expect(changes(object, { spec: { a: false, b: null, d: [1, 2], same: 0 }, labels: { 'x.io/y': '' } })).toEqual([
      { path: 'spec.a', from: 1, to: false },
      { path: 'spec.b.c', from: 2 },
      { path: 'spec.d', from: [1], to: [1, 2] },
      { path: 'labels["x.io/y"]', to: '' },
    ]);
  });

  test('replaces a list, unless it is strategic', () => {
    const object = {
      containers: [
        { name: 'a', image: '1' },
        { name: 'b', image: '1' },
      ],
    };
    const patch = { containers: [{ name: 'b', image: '2' }] };
    expect(changes(object, patch, true)).toEqual([{ path: 'containers[name=b].image', from: '1', to: '2' }]);
    expect(changes(object, patch).map(({ path }) => path)).toContain('containers[name=a].image');
  });

  test.each([
    ['an empty object', {}, { a: {} }],
    ['an empty list', { a: [] }, {}],
    ['a new order', { a: [{ name: 'x' }, { name: 'y' }] }, { a: [{ name: 'y' }, { name: 'x' }] }],
  ])('shows even %s', (_, from, to) => {
    expect(fieldChanges(from, to)).toEqual([{ path: 'a', from: from.a, to: to.a }]);
  });
});

describe('a dry run', () => {
  test('takes no step after the write whose result is needed, even if the controller catches the stop', async () => {
    const dryRun = new DryRun();
    const result = await dryRun.run(async () => {
      for (const label of ['install', 'report the failure'])
        await Promise.resolve()
          .then(() => dryRun.outsideWrite({}, label))
          .catch(() => {});
      return blocked('InstallFailed', 'made up from the stop');
    });
    expect(planOf(dryRun, result)).toEqual({ steps: [{ type: 'call', label: 'install' }], stoppedAfter: 'install' });
  });

  test('does not count an Event as a change', () => {
    const dryRun = new DryRun();
    dryRun.outsideWrite({ bestEffort: true }, 'record an Event');
    expect(observeOnlyResult(dryRun, converged())).toMatchObject({ type: 'converged' });
  });
});

describe('--selector', () => {
  test.each([
    ['a=b', true],
    ['a == b, x.io/c=', true],
    ['a!=b', false],
    ['missing!=b', true],
    ['a in (z, b),x.io/c', true],
    ['a notin (b)', false],
    ['missing notin (b)', true],
    ['!a', false],
    ['constructor', false],
  ])('%s is %s for a=b and an empty x.io/c', (text, expected) => {
    expect(parseSelector(text)({ a: 'b', 'x.io/c': '' })).toBe(expected);
  });

  test.each([
    { selector: '' },
    { selector: 'a=b,' },
    { selector: 'a in b' },
    { selector: 'a: b' },
    { namespaces: [] },
    { namespaces: ['Shop'] },
  ])('%j is refused by name, and never taken for everything', (choice) => {
    expect(() => configure(steward, choice, readEnvironment({}))).toThrow(
      new RegExp(`^--${Object.keys(choice)[0]}: expected`),
    );
  });
});
