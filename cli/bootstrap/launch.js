// `node launch.js ARGS…` installs any missing tools and npm packages, then runs a supported Node with ARGS.
import { fileURLToPath } from 'node:url';
import { TOOLS } from './catalog.js';
import { handOver } from './child.js';
import { exitWith } from './failure.js';
import { ensurePackages } from './packages.js';
import { ensureTools } from './tools.js';

try {
  const { node } = await ensureTools(TOOLS);
  await ensurePackages(fileURLToPath(new URL('../..', import.meta.url)), node);
  await handOver(node, process.argv.slice(2));
} catch (error) {
  exitWith(error);
}
