import path from 'node:path';
import { steward } from '../../controllers/index.ts';
import { loadDemos } from '../../infra/sandbox/demo.ts';
import { startSandboxRegistry } from '../../infra/sandbox/registry.ts';
import { ROOT } from './program.ts';

/** The sandbox's examples for all controllers, with their registry and simulators, but without a Steward. */
export function useExamples(world) {
  const examples = {};
  beforeAll(async () => {
    const { stack } = world;
    examples.registry = await startSandboxRegistry(stack.workspace);
    const demos = [];
    for (const start of await loadDemos(steward)) demos.push(await start(stack.workspace, examples.registry, demos));
    await world.kubectl(['apply', ...demos.flatMap(({ manifest }) => ['-f', path.join(ROOT, 'examples', manifest)])]);
    for (const demo of demos) await demo.prepare?.(stack);

    examples.env = Object.assign({}, examples.registry.env, ...demos.map(({ env }) => env));
    examples.workflows = demos.flatMap(({ workflows }) => workflows);
    examples.simulated = demos.flatMap(({ simulated = [] }) => simulated);
  });
  afterAll(async () => {
    examples.registry?.close();
    await Promise.all(examples.simulated?.map(({ simulator }) => simulator.close()) ?? []);
  });
  return examples;
}
