/** The package's entry. Each export is a promise to users. */
import { requireSupportedNode } from './cli/bootstrap/catalog.js';
import type { ProgramOptions } from './workers/program/create.ts';

export * from './workflows/api/index.ts';
export { defineProvider, type Provider } from './workers/program/provider.ts';

/** Makes this process a program like `steward`, with all its commands but `sandbox`, and runs the command line. */
export async function run(recipe: ProgramOptions): Promise<void> {
  requireSupportedNode();
  const [{ createProgram: assemble }, { createCli, execute }] = await Promise.all([
    import('./workers/program/create.ts'),
    import('./cli/cli.ts'),
  ]);
  await execute(createCli(await assemble(recipe)));
}
