/** Imports a program's controller files. Whatever stops that is thrown as one sentence that names the file. */
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { abortable } from '../../../lib/async.ts';
import { displayPath } from '../../../lib/paths.ts';
import { SECOND } from '../../../resources/duration.ts';
import { messageOf } from '../../../resources/errors.ts';
import { entryFile } from './entry.ts';
import { explainNodeError } from './node-errors.ts';

/** How long files that import the entry get to load, in a process that has something else to keep it alive. */
const DEADLOCK_AFTER = 10 * SECOND;

/**
 * Returns the exports of each file. A file that imports the entry waits for `await run(…)`, which waits for that file.
 * @param cycle The mistake to report for that, if the files are known to import the entry.
 */
export async function loadControllerFiles(files: readonly string[], cycle?: string): Promise<object[]> {
  const entry = displayPath(entryFile());
  const deadlock = new AbortController();
  const giveUp = () => {
    const names = files.map(displayPath).join(', ');
    const guess = `${names} never finished loading: keep the controllers in a file that neither calls run nor imports ${entry}`;
    deadlock.abort(new Error(cycle ?? guess));
  };
  const timer = cycle === undefined ? undefined : setTimeout(giveUp, DEADLOCK_AFTER).unref();
  process.once('beforeExit', giveUp);
  try {
    return await abortable(Promise.all(files.map((file) => load(file, entry))), deadlock.signal);
  } finally {
    clearTimeout(timer);
    process.off('beforeExit', giveUp);
  }
}

async function load(file: string, entry: string): Promise<object> {
  if (!existsSync(file)) {
    const fix = `correct "controllers" in ${entry}, as in import.meta.resolve('./controller.ts')`;
    throw new Error(`${displayPath(file)} does not exist: ${fix}`);
  }
  const url = pathToFileURL(file).href;
  try {
    return (await import(url)) as object;
  } catch (error) {
    const stack = (error as Error | undefined)?.stack ?? '';
    const report = stack.includes('at compileSourceTextModule') ? reportOfSyntaxError(url) : stack;
    throw new Error(explainNodeError(report) ?? `${displayPath(file)} could not be loaded: ${messageOf(error)}`);
  }
}

/** Node gives the place of a JavaScript syntax error only if nothing catches it. The error keeps any code from running. */
function reportOfSyntaxError(url: string): string {
  const args = ['--input-type=module', '--eval', `import ${JSON.stringify(url)}`];
  return spawnSync(process.execPath, args, { encoding: 'utf8', timeout: DEADLOCK_AFTER }).stderr;
}
