// `node launch.js ARGS…` installs what a checkout lacks, then runs a supported Node with ARGS.
import { fileURLToPath } from 'node:url';
import { exitWith } from './failure.js';
import { handOver } from './handover.js';
import { ensurePackages } from './packages.js';
import { ensureTools, TOOLS } from './tools.js';

try {
  const { node } = await ensureTools(TOOLS);
  await ensurePackages(fileURLToPath(new URL('../..', import.meta.url)), node);
  await handOver(node, process.argv.slice(2));
} catch (error) {
  exitWith(error);
}
