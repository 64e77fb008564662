import { eventually, useStack } from '../../../infra/testing/index.ts';
import { ConfigMap, shelf } from '../../fixtures/shelves/controller.ts';

const stack = useStack({ program: import.meta.resolve('../../fixtures/shelves/main.ts') });

const put = (name, ...books) => stack.apply(shelf, { metadata: { name }, spec: { books } });
const book = (name) => stack.handle(ConfigMap, { name });

test('a controller creates, restores and deletes its children, and then is quiet', async () => {
  const fiction = await put('fiction', 'emma', 'ivanhoe');
  const { metadata } = await book('ivanhoe').reaches({ metadata: { ownerReferences: [{ name: 'fiction' }] } });
  await book('ivanhoe').delete();
  await eventually(async () => expect((await book('ivanhoe').get()).metadata.uid).not.toBe(metadata.uid));

  await put('fiction', 'emma');
  await book('ivanhoe').vanishes();
  await eventually(async () => {
    const { passes } = await fiction.force();
    expect((await fiction.force()).passes).toBe(passes + 1);
  });

  await fiction.delete();
  await book('emma').vanishes();
  await fiction.completes();
});

test('a plan describes a deletion, and deletes nothing', async () => {
  await put('poetry', 'odes');
  await book('odes').reaches({});
  await stack.command(['suspend', 'shelf/poetry', '--reason', 'stocktaking']);
  await put('poetry');
  await expect(stack.command(['plan', 'shelf/poetry'])).rejects.toMatchObject({
    code: 9,
    stdout: 'shelf/default/poetry\n  delete ConfigMap default/odes\n',
  });
  expect(await book('odes').get()).toBeDefined();
});

test('after kill -9 the program carries on', async () => {
  await stack.restart();
  await put('drama', 'hamlet');
  await book('hamlet').reaches({});
  expect(stack.logs().match(/"msg":"starting"/g)).toHaveLength(2);
});
