import { Part, partOf, Rack } from '../../fixtures/gadgets/controller.ts';
import { eventually } from '../../support/eventually.ts';
import { useGadgets } from '../../support/gadgets.ts';

const { world, startGadgets, createGadget } = useGadgets();
beforeAll(() => startGadgets());

test.each([
  ['listed', 'find a part by label'],
  ['named', 'find a part by name'],
])(
  'a %s child that is deleted as soon as it is made comes back each time, without a comparison',
  async (name, does) => {
    await createGadget(name, { does });
    const part = world.handle(Part, { namespace: 'default', name });
    const uids = new Set();
    while (uids.size < 4) {
      uids.add((await part.reaches({})).metadata.uid);
      await part.delete();
    }
    await part.reaches({});
  },
);

test('a cluster-scoped object that gives no namespace is woken by what it follows in any', async () => {
  const namespace = await world.namespace();
  const part = await world.add(Part, { metadata: { namespace, name: 'shelf' }, spec: { colour: 'red' } });
  const rack = await world.create('rack', Rack, { metadata: { name: 'tall' }, spec: { part: part.ref } });
  await rack.reaches({ status: { colour: 'red', parts: 0 } });

  await part.patch({ spec: { colour: 'blue' } });
  await rack.reaches({ status: { colour: 'blue' } });
  for (const [index, where] of [namespace, 'default'].entries()) {
    await world.add(Part, { metadata: { ...partOf('tall', 'screw').metadata, namespace: where } });
    await rack.reaches({ status: { parts: index + 1 } });
  }
  await eventually(async () => expect((await rack.describe()).memo.steward.revision).not.toContain('?'));
});

test('pass.now moves on with a sleep', async () => {
  const gadget = await createGadget('timed', { does: 'time a sleep' });
  const { status } = await gadget.reaches({ status: { slept: expect.any(Number) } });
  expect(status.slept).toBeGreaterThanOrEqual(1500);
});
