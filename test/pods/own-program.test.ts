/** The project that `steward init` writes, in the image of its own Dockerfile. */
import { createServer } from 'node:net';
import path from 'node:path';
import { eventually } from '../support/eventually.ts';
import { get } from '../support/http-get.ts';
import { node } from '../support/program.ts';
import { PROJECT } from './images/index.ts';
import { useNode } from './node/index.ts';
import { Pods } from './support/pods.ts';
import { useTemporalService } from './support/temporal.ts';

const IMAGE = 'registry.example/website-operator:1';

const world = useNode({ [IMAGE]: 'project', 'docker.io/library/nginx:1.28': 'nginx' });
useTemporalService(world, createServer);
const [operator, websites] = ['website-system', 'default'].map((namespace) => new Pods(world, namespace));

test('runs from its own manifests, at the restricted level', async () => {
  await operator.restrict();
  const manifests = await node(['main.ts', 'manifests', '--image', IMAGE, '-n', operator.namespace], {}, PROJECT);
  expect(manifests).toMatchObject({ code: 0, stderr: '' });
  await world.stack.kubernetes.kubectl(['apply', '-f', '-'], manifests.stdout);
  await operator.areReady(4);
});

test('makes its example a website that answers', async () => {
  await websites.kubectl(['apply', '-f', path.join(PROJECT, 'example.yaml')]);
  const wait = ['wait', 'website/hello', '--for=jsonpath={.status.readyReplicas}=2', '--timeout=2m'];
  await operator.explaining(() => websites.kubectl(wait));
  const [{ status }] = await websites.list();
  await eventually(async () => expect((await get(`http://${status.podIP}/`)).text).toBe('Hello, world'));
});

test('was refused nothing, and the pods of a website go with it', async () => {
  await websites.kubectl(['delete', 'website/hello']);
  await eventually(async () => expect(await websites.list()).toEqual([]));
  expect((await operator.logs()).filter((line) => /forbidden/i.test(line))).toEqual([]);
  expect(await operator.restarted()).toEqual([]);
});
