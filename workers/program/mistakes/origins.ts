/**
 * Remembers where each kind and controller was defined, so that a message can name the file.
 *
 * Assumes: this module is loaded before the user's files, which is why the package's entry imports it.
 */
// A named import would crash an old Node before it is told which version it needs.
import util from 'node:util';
import { displayPath, pathOf } from '../../../lib/paths.ts';
import { onDefinition } from '../../../resources/definitions.ts';
import type { Kind } from '../../../resources/kind.ts';

/** The frames above the user's call are the listener, `announce` and the `define…` function. */
const CALLER = 3;

const kindFiles = new WeakMap<object, string>();
const controllerFiles = new Map<string, string>();

onDefinition((definition) => {
  const script = util.getCallSites?.(CALLER + 1)[CALLER]?.scriptName;
  if (!script) return;
  if ('kind' in definition) kindFiles.set(definition.kind, pathOf(script));
  else controllerFiles.set(definition.controller.name, pathOf(script));
});

/** Returns text such as `the kind Widget in ./kinds.ts`. A kind that `defineKind` did not make has no known file. */
export function describeKind(kind: Kind): string {
  const file = kindFiles.get(kind);
  return `the kind ${kind.kind}${file ? ` in ${displayPath(file)}` : ''}`;
}

/** Returns the name and the file of each controller that this process has defined. */
export function definedControllers(): { name: string; file: string }[] {
  return Array.from(controllerFiles, ([name, file]) => ({ name, file }));
}
