/** Reads the manifests that `-f` names, as `kubectl apply -f` does. */
import { createReadStream } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import path from 'node:path';
import { manifestsIn } from '../../../activities/helm/documents.ts';
import type { Manifest } from '../../../activities/helm/manifest.ts';
import { byteOrder } from '../../../lib/byte-order.ts';
import { decodeFile } from '../../../lib/documents/decode.ts';
import type { Place } from '../../../lib/documents/source.ts';
import { messageOf, SettingError } from '../../../resources/errors.ts';

const STANDARD_INPUT = '-';
const EXTENSIONS = ['.json', '.yaml', '.yml'];

export interface PlacedManifest {
  manifest: Manifest;
  place: Place;
}

/** Throws a `SettingError` if any file cannot be read, because a plan of only some files would mislead. */
export async function readManifests(paths: readonly string[], recursive = false): Promise<PlacedManifest[]> {
  const found: PlacedManifest[] = [];
  try {
    for (const given of new Set(paths)) {
      for (const file of await filesAt(given, recursive)) {
        const documents =
          file === STANDARD_INPUT
            ? decodeFile('standard input', process.stdin)
            : decodeFile(file, createReadStream(file));
        for await (const document of documents) {
          const place = { file: document.file, line: document.line };
          for (const manifest of manifestsIn(document)) found.push({ manifest, place });
        }
      }
    }
  } catch (error) {
    throw new SettingError('-f', messageOf(error));
  }
  if (found.length === 0) throw new SettingError('-f', `there are no objects in ${paths.join(', ')}`);
  return found;
}

async function filesAt(given: string, recursive: boolean): Promise<string[]> {
  if (/^https?:\/\//.test(given)) throw new Error('URLs are not read; pipe the download to -f -');
  if (given === STANDARD_INPUT || !(await stat(given)).isDirectory()) return [given];
  const files = await filesIn(given, recursive);
  if (files.length > 0) return files;
  const hint = recursive ? '' : '; to read its folders, add -R';
  throw new Error(`the folder ${given} has no file that ends in ${EXTENSIONS.join(', ')}${hint}`);
}

async function filesIn(folder: string, recursive: boolean): Promise<string[]> {
  const entries = await readdir(folder, { withFileTypes: true });
  const files: string[] = [];
  for (const entry of entries.sort((a, b) => byteOrder(a.name, b.name))) {
    const file = path.join(folder, entry.name);
    if (entry.isDirectory()) files.push(...(recursive ? await filesIn(file, recursive) : []));
    else if (EXTENSIONS.includes(path.extname(file))) files.push(file);
  }
  return files;
}
