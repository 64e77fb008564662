import * as fc from 'fast-check';
import { parseObject } from '../../../activities/kubernetes/parse.ts';
import { RevisionStore } from '../../../workers/dispatcher/revision-store.ts';
import { ReadSet } from '../../../workflows/lifecycle/read-set.ts';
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
  const tracker = new RevisionStore(widget, setup, (_, cause) => causes.push(cause));
  return { tracker, causes, palettes: tracker.sources()[1].store, revision: () => tracker.view('ns/w').revision };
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
    const { tracker, causes } = track();
    tracker.put(own);
    tracker.put(aWidget({ palette: 'p' }, extra, { colour: 'red' }));
    expect(causes.slice(1)).toEqual(expected);
  });

  test('notices another spec under the same generation', () => {
    const { tracker, causes } = track();
    for (const colour of ['red', 'blue']) tracker.put(aWidget({ colour }));
    expect(causes).toEqual(['created', 'changed']);
  });

  test('comes to the same revision whichever settings its roles lack', () => {
    const lacking = new RevisionStore(widget, { ...setup, missing: ['VENDOR_URL'] }, () => {});
    const { tracker, revision } = track();
    for (const one of [tracker, lacking]) one.put(own);
    expect(lacking.view('ns/w').revision).toBe(revision());
  });

  test('wakes an object only for what it follows now', () => {
    const { tracker, palettes, causes } = track();
    tracker.put(own);
    tracker.put(aWidget({ palette: 'q' }, { generation: 2 }));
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
      const { tracker, palettes, revision } = track();
      const cluster = { widget: own };
      tracker.put(own);
      steps.forEach(({ follow, paint, colour, remove }, index) => {
        if (follow) tracker.put((cluster.widget = aWidget({ palette: follow }, { generation: index + 2 })));
        if (paint) palettes.put((cluster[paint] = aPalette(paint, colour)));
        if (remove && delete cluster[remove]) palettes.remove(`ns/${remove}`);
      });
      const ledger = new ReadSet(widget, setup, cluster.widget, 0);
      const { palette } = cluster.widget.object.spec;
      ledger.got(Palette, { namespace: 'ns', name: palette }, cluster[palette], 0);
      return ledger.close(undefined).revision === revision();
    });
    await fc.assert(property, { seed: 1 });
  });
});

describe('a pass', () => {
  test('answers for the child that it created, so that deleting it unseen is a change', () => {
    const { tracker, palettes, revision } = track();
    tracker.put(own);
    const withoutChild = revision();
    palettes.put(aPalette('p', 'red'));

    const ledger = new ReadSet(widget, setup, own, 0);
    ledger.got(Palette, ref, undefined, 0);
    ledger.wrote(Palette, undefined, aPalette('p', 'red'));
    expect(ledger.close(withoutChild)).toEqual({ revision: revision(), inconsistent: false });
  });

  test('takes the signalled part for what it did not read', () => {
    const { tracker, palettes, revision } = track();
    tracker.put(own);
    palettes.put(aPalette('p', 'red'));
    expect(new ReadSet(widget, setup, own, 0).close(revision()).revision).toBe(revision());
  });

  test('is torn if two of its reads disagree', () => {
    const [related, itself] = [new ReadSet(widget, setup, own, 0), new ReadSet(widget, setup, own, 0)];
    for (const colour of ['red', 'blue']) related.got(Palette, ref, aPalette('p', colour), 0);
    itself.got(Widget, own.object.metadata, aWidget({ palette: 'p' }, { generation: 2 }), 0);
    expect([related.close().inconsistent, itself.close().inconsistent]).toEqual([true, true]);
  });
});

describe('the inbox', () => {
  const change = (revision) => ({ causes: [`to ${revision}`], object: { uid: 'u', deleting: false, revision } });

  test('drops the revision that was handled, but not one that a lagging replica follows with it', () => {
    const inbox = new TriggerQueue();
    inbox.notify(change('A'));
    expect(inbox.peek('A')).toBeUndefined();
    inbox.notify(change('B'));
    inbox.notify(change('A'));
    expect(inbox.peek('A').causes).toEqual(['to B']);
  });

  test('takes a reason that is no string for none, and keeps the causes few', () => {
    const inbox = new TriggerQueue();
    inbox.force({ why: 1 });
    for (let i = 0; i < 100; i++) inbox.force('x'.repeat(1000 * i) + i);
    expect(inbox.peek('A')).toMatchObject({
      forced: true,
      causes: ['forced', 'forced: 0', `forced: ${'x'.repeat(199)}…`],
    });
  });
});
