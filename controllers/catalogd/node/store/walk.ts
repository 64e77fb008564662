import { text } from 'node:stream/consumers';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { asImageError, ContentError, imageLimitError } from '../../../../activities/registry/errors.ts';
import type { ImageFiles } from '../../../../activities/registry/image-files.ts';
import type { Limits } from '../../../../activities/registry/limits.ts';
import { asUtf8 } from '../../../../lib/documents/encoding.ts';
import { limitError } from '../../../../lib/documents/limits.ts';
import { INDEX_IGNORE, isIgnored, parseRules, type Rule } from './index-ignore.ts';

const MAX_INDEX_IGNORE_BYTES = 64 * 1024;

/** The paths of a catalog's files, depth first and in byte order. Sizes are checked here, before any is parsed. */
export async function catalogFiles(files: ImageFiles, root: string, limits: Limits, signal: AbortSignal) {
  const paths: string[] = [];
  let bytes = 0;

  async function visit(directory: string, inherited: Rule[], depth: number): Promise<void> {
    if (depth > limits.depth) throw asImageError(limitError(limits, 'depth', directory));
    const rules = [...inherited, ...(await rulesIn(files, directory))];
    for (const { name, type } of files.list(directory)) {
      // The tree is in memory, so nothing else in this loop would let the process breathe.
      await nextTurn();
      signal.throwIfAborted();
      const path = directory + name;
      if (type === 'directory') {
        await visit(`${path}/`, rules, depth + 1);
      } else if (name !== INDEX_IGNORE && !isIgnored(path, rules)) {
        if ((bytes += files.sizeOf(path)) > limits.unpackedBytes) throw imageLimitError(limits, 'unpackedBytes', root);
        paths.push(path);
      }
    }
  }

  await visit(root.endsWith('/') ? root : `${root}/`, [], 0);
  return paths;
}

async function rulesIn(files: ImageFiles, directory: string): Promise<Rule[]> {
  const path = directory + INDEX_IGNORE;
  if (files.typeOf(path) !== 'file') return [];
  if (files.sizeOf(path) > MAX_INDEX_IGNORE_BYTES) {
    throw new ContentError(`${path}: more than ${MAX_INDEX_IGNORE_BYTES} bytes of patterns`);
  }
  return parseRules(directory, await text(asUtf8(path, files.read(path))));
}
