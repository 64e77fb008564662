import { globSync, readFileSync } from 'node:fs';
import { registerHooks } from 'node:module';
import path from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';

/** Matches `import 'x'`, `import('x')` and `from 'x'`. */
const IMPORT = /\b(?:import|from)[\s(]*['"]([^'"]+)['"]/g;

/**
 * Imports everything that the code in `dist/` imports from its dependencies, including what it imports only on first
 * use. Returns the absolute path of each file that this loaded. Call it once in a process, because Node caches modules.
 */
export async function loadPackages(app: string): Promise<Set<string>> {
  const manifest = pathToFileURL(path.join(app, 'package.json'));
  const loaded = new Set<string>();
  const hooks = registerHooks({
    resolve(specifier, context, next) {
      const resolved = next(specifier, context.parentURL === import.meta.url ? { parentURL: manifest.href } : context);
      if (resolved.url.startsWith('file:')) loaded.add(fileURLToPath(resolved.url));
      return resolved;
    },
  });
  const { dependencies } = JSON.parse(readFileSync(manifest, 'utf8')) as { dependencies: Record<string, string> };
  for (const specifier of importsIn(path.join(app, 'dist'))) {
    if (Object.keys(dependencies).some((name) => `${specifier}/`.startsWith(`${name}/`))) await import(specifier);
  }
  hooks.deregister();
  return loaded;
}

function importsIn(folder: string): Set<string> {
  // Workflows run in a sandbox, and their bundle has its own copy of all that they import.
  const files = globSync('**/*.js', { cwd: folder, exclude: ['workflow-bundle.js'] });
  const matches = files.flatMap((file) => [...readFileSync(path.join(folder, file), 'utf8').matchAll(IMPORT)]);
  return new Set(matches.flatMap((match) => match[1] ?? []));
}
