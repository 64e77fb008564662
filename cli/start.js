import module from 'node:module';
import { fileURLToPath } from 'node:url';
import { isSupportedNode } from './bootstrap/catalog.js';
import { handOver } from './bootstrap/child.js';
import { exitWith } from './bootstrap/failure.js';
import { ensureTools } from './bootstrap/tools.js';

if (isSupportedNode(process.version)) {
  // Without the cache, a short command spends much of its time stripping types and compiling.
  module.enableCompileCache();
  await import('./main.ts');
} else {
  await ensureTools(['node'])
    .then(({ node }) =>
      handOver(node, [fileURLToPath(new URL('steward.js', import.meta.url)), ...process.argv.slice(2)]),
    )
    .catch(exitWith);
}
