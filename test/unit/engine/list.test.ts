import { listAll } from '../../../workflows/lifecycle/cluster-service.ts';

test('a list that would fill the history blocks the pass, with the limit in the message', async () => {
  let steps = 0;
  const list = async () => ({
    items: [{ object: { metadata: { name: `pod${++steps}` }, text: 'x'.repeat(1e6) } }],
    next: 'more',
  });
  await expect(listAll({ list }, { kind: 'Pod', labels: {} })).rejects.toMatchObject({
    reason: 'TooLarge',
    message: expect.stringContaining('the list of Pod has more than 16 MB'),
  });
  expect(steps).toBe(16);
});
