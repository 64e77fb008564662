import path from 'node:path';
import { steward } from '../../controllers/index.ts';
import { loadDemos } from '../../infra/sandbox/demo.ts';
import { startSandboxRegistry } from '../../infra/sandbox/registry.ts';
import { chooseControllers } from '../../workers/program/program.ts';
import { ROOT } from './program.ts';

/**
 * The sandbox's examples, with their registry and simulators, but without a Steward.
 * @param names The controllers whose examples are applied. Default: those that run by default.
 * @param apply If false, the test calls `examples.apply()` once the cluster has the CRDs.
 */
export function useExamples(world, names, { apply = true } = {}) {
  const controllers = chooseControllers(steward, names).map(({ name }) => name);
  const isChosen = ({ workflows }) => workflows.every((id) => controllers.includes(id.split('/')[0]));
  const examples = {
    /** A handle for the resource that has this workflow ID. */
    managed(id) {
      const [name, ...ref] = id.split('/');
      const { kind } = chooseControllers(steward, [name])[0];
      return world.managed(name, kind, { name: ref.at(-1), namespace: ref.at(-2) });
    },
  };
  beforeAll(async () => {
    const { stack } = world;
    examples.registry = await startSandboxRegistry(stack.workspace);
    const all = [];
    for (const start of await loadDemos(steward)) all.push(await start(stack.workspace, examples.registry, all));
    const demos = all.filter(isChosen);
    examples.apply = async () => {
      const files = demos.flatMap(({ manifest }) => ['-f', path.join(ROOT, 'examples', manifest)]);
      await world.kubectl(['apply', ...files]);
      for (const demo of demos) await demo.prepare?.(stack);
    };
    if (apply) await examples.apply();

    examples.env = Object.assign({}, examples.registry.env, ...demos.map(({ env }) => env));
    examples.workflows = demos.flatMap(({ workflows }) => workflows);
    examples.simulated = all.flatMap(({ simulated = [] }) => simulated);
  });
  afterAll(async () => {
    examples.registry?.close();
    await Promise.all(examples.simulated?.map(({ simulator }) => simulator.close()) ?? []);
  });
  return examples;
}
