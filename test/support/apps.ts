/** Runs the program in test/fixtures/apps as a user would deploy it. */
import path from 'node:path';
import { parseYaml } from '../../lib/documents/yaml.ts';
import { preparePod } from './pod.ts';
import { FAST_START, node, ROOT } from './program.ts';

export const APPS = path.join(ROOT, 'test/fixtures/apps');
const App = { group: 'apps.example.com', versions: ['v1'], kind: 'App', plural: 'apps', scope: 'Namespaced' };

/** Applies what the program's `manifests` prints, and starts each role with its own token. Returns the pods by role. */
export async function deployApps(world, folder) {
  const { kubernetes, temporal } = world.stack;
  const flags = ['--image=apps', `--namespace=${await world.namespace()}`, `--temporal-address=${temporal.address}`];
  const { stdout, stderr } = await node(['main.ts', 'manifests', ...flags], {}, folder);
  expect(stderr).toBe('');
  await kubernetes.kubectl(['apply', '-f', '-'], stdout);
  await world.kubectl(['wait', 'crd', '--all', '--for=condition=Established']);

  const objects = parseYaml(stdout, { file: 'output', line: 1 }).map(({ value }) => value);
  return startPods(world, path.join(folder, 'main.ts'), objects);
}

/** Starts a process of this program for each Deployment among the objects. Returns the pods by role. */
export async function startPods(world, main, objects, env) {
  const image = { entrypoint: [process.execPath, main], env: { ...FAST_START, ...env } };
  const deployments = objects.filter(({ kind }) => kind === 'Deployment');
  const pods = await Promise.all(deployments.map((deployment) => preparePod(world, image, deployment)));
  await Promise.all(pods.map(({ daemon }) => daemon.start()));
  return Object.fromEntries(pods.map((pod) => [pod.role, pod]));
}

/** Creates an App, and waits until it runs v1. */
export async function createApp(world, namespace, name, labels) {
  const app = await world.create('app', App, { metadata: { namespace, name, labels }, spec: { version: 'v1' } });
  const runs = (running) => app.reaches({ status: { running } });
  await runs('v1');
  return Object.assign(app, { runs, want: (version) => app.patch({ spec: { version } }) });
}

/** The lines in which these pods have logged that the API server refused a request. */
export function refusalsOf(pods) {
  return pods.flatMap(({ daemon }) => daemon.log().split('\n')).filter((line) => /forbidden/i.test(line));
}
