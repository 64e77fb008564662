import * as fc from 'fast-check';
import { parseObject } from '../../../activities/kubernetes/parse.ts';
import { RevisionStore } from '../../../workers/dispatcher/revision-store.ts';
import { followAll } from '../../../workflows/api/controller.ts';
import { parseChange, parseWakeCause } from '../../../workflows/lifecycle/messages.ts';
import { ReadSet } from '../../../workflows/lifecycle/read-set.ts';
import { interruptedBackoff } from '../../../workflows/lifecycle/requeue.ts';
import { TriggerQueue } from '../../../workflows/lifecycle/trigger-queue.ts';
import { Palette, widget, Widget } from '../../fixtures/widgets/controller.ts';

const setup = { settings: { finish: 'matt' }, missing: [] };
const metadata = (name, extra) => ({
  namespace: 'ns',
  name,
  uid: `${name}-1`,
  resourceVersion: '1',
  generation: 1,
  ...extra,
});
const aWidget = (spec, extra, status) => parseObject(Widget, { metadata: metadata('w', extra), spec, status });
const aPalette = (name, colour, extra) => parseObject(Palette, { metadata: metadata(name, extra), spec: { colour } });
const own = aWidget({ palette: 'p' });
const ref = { namespace: 'ns', name: 'p' };

function track() {
  const causes = [];
  const store = new RevisionStore(widget, setup, (_, cause) => causes.push(cause));
  return { store, causes, palettes: store.sources()[1].store, revision: () => store.observe('ns/w').revision };
}

describe('the dispatcher', () => {
  test.each([
    ['the generation', { generation: 2 }, ['changed']],
    ['the UID', { uid: 'w-2' }, ['created']],
    ['deletion', { deletionTimestamp: 'now' }, ['deleting']],
    ['our finalizer', { finalizers: [widget.finalizer.name] }, ['changed']],
    ["Steward's annotations", { annotations: { 'kube-steward.io/suspend': '' } }, ['changed']],
    ['nothing else', { resourceVersion: '2', finalizers: ['other'], labels: { a: 'b' }, annotations: { a: 'b' } }, []],
  ])('notices %s', (_, extra, expected) => {
    const { store, causes } = track();
    store.put(own);
    store.put(aWidget({ palette: 'p' }, extra, { colour: 'red' }));
    expect(causes.slice(1)).toEqual(expected);
  });

  test('notices another spec under the same generation', () => {
    const { store, causes } = track();
    for (const colour of ['red', 'blue']) store.put(aWidget({ colour }));
    expect(causes).toEqual(['created', 'changed']);
  });

  test('comes to the same revision whichever settings its roles lack', () => {
    const lacking = new RevisionStore(widget, { ...setup, missing: ['VENDOR_URL'] }, () => {});
    const { store, revision } = track();
    for (const one of [store, lacking]) one.put(own);
    expect(lacking.observe('ns/w').revision).toBe(revision());
  });

  test('wakes an object only for what it follows now', () => {
    const { store, palettes, causes } = track();
    store.put(own);
    store.put(aWidget({ palette: 'q' }, { generation: 2 }));
    for (const name of ['p', 'q']) palettes.put(aPalette(name, 'red'));
    palettes.put(aPalette('q', 'red', { resourceVersion: '2' }));
    expect(causes.slice(2)).toEqual(['Palette ns/q created']);
  });

  test('comes to the same revision as a pass that reads the same objects, whatever happened before', async () => {
    const name = fc.constantFrom('p', 'q');
    const step = fc.oneof(
      fc.record({ follow: name }),
      fc.record({ paint: name, colour: fc.constantFrom('red', 'blue', 7) }),
      fc.record({ remove: name }),
    );
    const property = fc.property(fc.array(step), (steps) => {
      const { store, palettes, revision } = track();
      const cluster = { widget: own };
      store.put(own);
      steps.forEach(({ follow, paint, colour, remove }, index) => {
        if (follow) store.put((cluster.widget = aWidget({ palette: follow }, { generation: index + 2 })));
        if (paint) palettes.put((cluster[paint] = aPalette(paint, colour)));
        if (remove && delete cluster[remove]) palettes.remove(`ns/${remove}`);
      });
      const readSet = new ReadSet(widget, setup, cluster.widget, 0);
      const { palette } = cluster.widget.object.spec;
      readSet.recordGet(Palette, { namespace: 'ns', name: palette }, cluster[palette], 0);
      return readSet.close(undefined).revision === revision();
    });
    await fc.assert(property, { seed: 1 });
  });
});

describe('a controller that follows every object of a kind', () => {
  const Shared = { ...Palette, scope: 'Cluster' };
  const controller = { ...widget, follows: [followAll(Shared, ({ spec }) => spec.colour)] };
  const shared = (name, colour, extra) => aPalette(name, colour, { namespace: undefined, ...extra });

  function trackAll() {
    const woken = [];
    const store = new RevisionStore(controller, setup, (key, cause) => woken.push(`${key}: ${cause}`));
    for (const name of ['v', 'w']) store.put(aWidget({}, { name }));
    woken.length = 0;
    return { store, woken, palettes: store.sources()[1].store };
  }

  test('has every object woken when one appears, changes in what matters, or goes', () => {
    const { woken, palettes } = trackAll();
    palettes.put(shared('p', 'red'));
    palettes.put(shared('p', 'red', { resourceVersion: '2' }));
    palettes.put(shared('p', 'blue'));
    palettes.remove('p');
    expect(woken).toEqual(
      ['created', 'changed', 'deleted'].flatMap((verb) => [`ns/v: Palette p ${verb}`, `ns/w: Palette p ${verb}`]),
    );
  });

  test('prefetches none of them, and has handled the signalled revision without reading them', () => {
    const { store, palettes } = trackAll();
    for (const name of ['p', 'q']) palettes.put(shared(name, 'red'));
    const { revision, followed } = store.observe('ns/w');
    expect(followed).toEqual([]);
    expect(new ReadSet(controller, setup, aWidget({}), 0).close(revision).revision).toBe(revision);
    palettes.remove('q');
    expect(store.observe('ns/w').revision).not.toBe(revision);
  });
});

test("a provider's wake-up gives its cause, and is not taken for the news that the object is gone", () => {
  expect(parseChange({ wake: 'drift' })).toBeUndefined();
  expect([{ wake: 'drift' }, { wake: 7 }, null].map(parseWakeCause)).toEqual([
    'noticed: drift',
    'signalled',
    'signalled',
  ]);
});

test.each([
  ['Retrying', ['noticed: drift'], 5000],
  ['Retrying', ['noticed: drift', 'retry 2'], undefined],
  ['Waiting', ['noticed: drift'], undefined],
])('in the phase %s, a pass for %j is told that the retry is due at %s', (phase, causes, dueAt) => {
  expect(interruptedBackoff({ phase, nextPassAt: new Date(5000).toISOString() }, causes)).toBe(dueAt);
});

describe('a pass', () => {
  test('answers for the child that it created, so that deleting it unseen is a change', () => {
    const { store, palettes, revision } = track();
    store.put(own);
    const withoutChild = revision();
    palettes.put(aPalette('p', 'red'));

    const readSet = new ReadSet(widget, setup, own, 0);
    readSet.recordGet(Palette, ref, undefined, 0);
    readSet.recordWrite(Palette, undefined, aPalette('p', 'red'));
    expect(readSet.close(withoutChild)).toEqual({ revision: revision(), inconsistent: false });
  });

  test('takes the signalled part for what it did not read', () => {
    const { store, palettes, revision } = track();
    store.put(own);
    palettes.put(aPalette('p', 'red'));
    expect(new ReadSet(widget, setup, own, 0).close(revision()).revision).toBe(revision());
  });

  test('is inconsistent if two of its reads disagree', () => {
    const [related, itself] = [new ReadSet(widget, setup, own, 0), new ReadSet(widget, setup, own, 0)];
    for (const colour of ['red', 'blue']) related.recordGet(Palette, ref, aPalette('p', colour), 0);
    itself.recordGet(Widget, own.object.metadata, aWidget({ palette: 'p' }, { generation: 2 }), 0);
    expect([related.close().inconsistent, itself.close().inconsistent]).toEqual([true, true]);
  });
});

describe('a controller that owns a kind', () => {
  const owner = { ...widget, follows: [], owns: [Palette] };
  const ownerReferences = [{ kind: 'Widget', uid: 'w-1', controller: true }];

  test('has handled the current revision exactly if the children are as it last saw them or was told', async () => {
    const name = fc.constantFrom('p', 'q', 'r');
    const change = fc.record({ name, to: fc.constantFrom('owned', 'orphaned', 'deleted') });
    const step = fc.oneof(change, fc.record({ read: name }));
    const property = fc.property(
      fc.constantFrom(0, 50),
      fc.array(change),
      fc.array(step),
      (siblings, before, during) => {
        const store = new RevisionStore(owner, setup, () => {});
        const [children, cluster] = [store.sources()[1].store, {}];
        let version = 0;
        function apply({ name, to }) {
          const extra = { resourceVersion: String(++version), ...(to === 'owned' && { ownerReferences }) };
          cluster[name] = to === 'deleted' ? undefined : aPalette(name, 'red', extra);
          return cluster[name] ? children.put(cluster[name]) : children.remove(`ns/${name}`);
        }
        const stateOf = (name) => (cluster[name]?.object.metadata.ownerReferences ? cluster[name] : undefined);
        store.put(own);
        for (let index = 0; index < siblings; index++) apply({ name: `sibling${index}`, to: 'owned' });
        before.forEach(apply);

        const signalled = store.observe('ns/w').revision;
        const known = Object.fromEntries(['p', 'q', 'r'].map((name) => [name, stateOf(name)]));
        const readSet = new ReadSet(owner, setup, own, 0);
        for (const one of during) {
          if (!one.read) apply(one);
          else readSet.recordGet(Palette, { namespace: 'ns', name: one.read }, cluster[one.read], 0);
          // With too many children to list, a read does not count, and the signal for the same change starts a pass.
          if (one.read && siblings === 0) known[one.read] = stateOf(one.read);
        }
        const { revision, inconsistent } = readSet.close(signalled);
        const isKnown = Object.entries(known).every(([name, state]) => state === stateOf(name));
        return inconsistent || (revision === store.observe('ns/w').revision) === isKnown;
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 300 });
  });
});

describe('the trigger queue', () => {
  const change = (revision) => ({ causes: [`to ${revision}`], object: { uid: 'u', deleting: false, revision } });

  test('drops the revision that was handled, but not one that a lagging replica follows with it', () => {
    const triggers = new TriggerQueue();
    triggers.notify(change('A'));
    expect(triggers.peek('A')).toBeUndefined();
    triggers.notify(change('B'));
    triggers.notify(change('A'));
    expect(triggers.peek('A').causes).toEqual(['to B']);
  });

  test('takes a reason that is no string for none, and keeps the causes few', () => {
    const triggers = new TriggerQueue();
    triggers.force({ why: 1 });
    for (let i = 0; i < 100; i++) triggers.force('x'.repeat(1000 * i) + i);
    expect(triggers.peek('A')).toMatchObject({
      forced: true,
      causes: ['forced', 'forced: 0', `forced: ${'x'.repeat(199)}…`],
    });
  });
});
