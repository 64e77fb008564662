/** Finds the mistake of importing the program's entry, which is the file that calls `run`. */
import { readFileSync, realpathSync, statSync } from 'node:fs';
import path from 'node:path';
import { displayPath } from '../../../lib/paths.ts';

/** A static import or re-export of a relative path. Node erases `import type`, but keeps `import { type A }`. */
const IMPORT =
  /^\s*(?:import|export)\s*(?!\s|type\b)(?:(?:[\w$]+\s*,?\s*)?(?:\{[^}]*\}|\*(?:\s*as\s+[\w$]+)?)?\s*from\s*)?['"](\.[^'"]+)['"]/gm;

/** The script that Node was started with. */
export function entryFile(): string {
  const [, script = 'main.ts'] = process.argv;
  return realFile(script) ?? path.resolve(script);
}

/** Returns the mistake if one of the files, or a file that they import, imports the entry. It runs none of them. */
export function findImportOfEntry(files: readonly string[], entry: string): string | undefined {
  const target = realFile(entry);
  const reached = new Set(files.flatMap((file) => realFile(file) ?? []));
  for (const file of reached) {
    for (const [, specifier = ''] of readFileSync(file, 'utf8').matchAll(IMPORT)) {
      const imported = realFile(path.resolve(path.dirname(file), specifier));
      if (!imported) continue;
      if (imported === target) {
        const fix = 'write "import type" for types, and move shared values to another file';
        return `${displayPath(file)} imports ${displayPath(imported)}, which starts the program: ${fix}`;
      }
      reached.add(imported);
    }
  }
  return undefined;
}

function realFile(file: string): string | undefined {
  return statSync(file, { throwIfNoEntry: false })?.isFile() ? realpathSync(file) : undefined;
}
