/**
 * Deletes from the working folder's `node_modules` what the image never runs. `check.ts` checks the result.
 *
 * Guarantees: licences stay, and so does every file that importing Steward's dependencies loads.
 * Assumes: this runs on the image's platform, so that the native binaries which it loads are the right ones.
 */
import { readdirSync, rmSync } from 'node:fs';
import path from 'node:path';
import { loadPackages } from './packages.ts';

/** Code here is kept only if an import loads it, so do not list a package that loads its own files on first use. */
const MOSTLY_UNUSED = [
  // Types, the TypeScript sources of compiled code, and source maps.
  /\.([cm]?ts|map)$/,
  // A binary for each platform, and its Rust sources.
  /\/@temporalio\/core-bridge\/(releases|sdk-core)\//,
  // Binaries for the Bare runtime.
  /\.bare$/,
  // The bundler, since the workflows are already bundled.
  /\/node_modules\/(webpack|@swc\/core[^/]*)\//,
  // Hundreds of clients, of which Steward imports a few by file name.
  /\/@google-cloud\/compute\/build\//,
];

/** Node reads a `package.json` without loading it. Google's `licenses_client.js` is not a licence. */
const ALWAYS_KEPT = /^package\.json$|(^|[.-])(licen[cs]e|notice|copying)s?([.-]|$)/i;

const loaded = await loadPackages(process.cwd());
for (const entry of readdirSync(path.resolve('node_modules'), { recursive: true, withFileTypes: true })) {
  const file = path.join(entry.parentPath, entry.name);
  if (!entry.isFile() || loaded.has(file) || ALWAYS_KEPT.test(entry.name)) continue;
  if (MOSTLY_UNUSED.some((pattern) => pattern.test(file))) rmSync(file);
}
