/** Fails the image's build if a dependency no longer loads, or if the folders in the arguments are too large. */
import { lstatSync, readdirSync } from 'node:fs';
import path from 'node:path';
import { loadPackages } from './packages.ts';

const MB = 1_000_000;
const LIMIT = 350 * MB;
/** A layer is a tar archive, in which an entry takes one block for its header, and whole blocks for its content. */
const BLOCK = 512;

function sizeInLayer(folder: string): number {
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .map((entry) => (entry.isFile() ? lstatSync(path.join(entry.parentPath, entry.name)).size : 0))
    .reduce((sum, size) => sum + BLOCK * (1 + Math.ceil(size / BLOCK)), 0);
}

await loadPackages(process.cwd());

const size = process.argv.slice(2).reduce((sum, folder) => sum + sizeInLayer(folder), 0);
const finding = `The image adds ${Math.ceil(size / MB)} MB to its base`;
if (size > LIMIT) throw new Error(`${finding}, and the limit is ${LIMIT / MB} MB. See infra/image/prune.ts.`);
process.stdout.write(`${finding}.\n`);
