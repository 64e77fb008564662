/** Turns Node's report of a file that it could not load into one sentence that names the file and the fix. */
import { existsSync } from 'node:fs';
import path from 'node:path';
import { displayPath, pathOf } from '../../../lib/paths.ts';

const ERROR_LINE = /^(?<type>\w*Error)(?: \[(?<code>\w+)\])?: (?<message>.*)$/m;
const UNRESOLVED =
  /^(?:Cannot find (?<what>module|package)|Directory import) '(?<target>.*)'.* imported from (?<by>.*)$/;
/** The line that Node prints above the source text, or else a frame of the stack. */
const LOCATIONS = [/^((?:file:\/\/)?\/.*):(\d+)$/gm, /^ +at (?:.*?\(|async )?((?:file:\/\/)?\/.*):(\d+):\d+\)?$/gm];

/**
 * Returns undefined if the report names no file of the user's.
 * @param report An error's stack, or what Node printed for an uncaught error.
 */
export function explainNodeError(report: string): string | undefined {
  const { type, code, message = '' } = ERROR_LINE.exec(report)?.groups ?? {};
  const { what, target, by } = UNRESOLVED.exec(message)?.groups ?? {};
  if (target && by) return `${displayPath(by)} imports ${explainUnresolved(what, target)}`;

  const location = locationIn(report);
  if (!type || !location) return undefined;
  if (code === 'ERR_UNSUPPORTED_TYPESCRIPT_SYNTAX') {
    return `${location} has syntax that Node cannot run (${message}): rewrite it as JavaScript with type annotations`;
  }
  const [, from, name] = /^The requested module '(.*)' does not provide an export named '(.*)'/.exec(message) ?? [];
  if (name) {
    return `${location} imports ${name}, which ${from} does not export: export it, or write "import type" if it is a type`;
  }
  return type === 'SyntaxError' && !/^ +at JSON\.parse/m.test(report)
    ? `${location} has a syntax error, so correct that line: ${message}`
    : `${location} threw while it was loading, so correct that line: ${type}: ${message}`;
}

function explainUnresolved(what: string | undefined, target: string): string {
  if (what === 'package') return `the package ${target}, which is not installed: run "npm install ${target}"`;
  if (what === undefined) return `the folder ${displayPath(target)}: name a file in it, with its extension`;
  const stem = target.replace(/\.[jt]s$/, '');
  const meant = [`${stem}.ts`, `${stem}.js`].find((file) => existsSync(file));
  const fix = meant ? `write ${path.basename(meant)}, with that extension` : 'correct the path, or create the file';
  return `${displayPath(target)}, which does not exist: ${fix}`;
}

function locationIn(report: string): string | undefined {
  const matches = LOCATIONS.flatMap((pattern) => [...report.matchAll(pattern)]);
  const [, file, line] = matches.find(([, file]) => !file?.includes('/node_modules/')) ?? [];
  return file && `${displayPath(pathOf(file))}:${line}`;
}
