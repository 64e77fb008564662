/**
 * Writes a new project, which is a copy of `examples/website` under another name.
 *
 * Guarantees: no file is overwritten, and nothing is written if one of the files exists.
 */
import { lstatSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import manifest from '../../../package.json' with { type: 'json' };
import { commandLine } from '../../../resources/command-line.ts';
import { describeHost } from '../../bootstrap/host.js';
import { CommandError, EXIT } from '../../client/exit.ts';
import { note, print } from '../../client/output.ts';
import { programNameFor } from './name.ts';

const TEMPLATE = path.join(import.meta.dirname, '../../../examples/website');
const TEMPLATE_NAME = 'website-operator';
const FILES = [
  'README.md',
  'package.json',
  'tsconfig.json',
  'controller.ts',
  'main.ts',
  'example.yaml',
  'controller.test.ts',
  'stack.test.ts',
  'Dockerfile',
  '.dockerignore',
  '.gitignore',
];

export function init(folder: string, givenName: string | undefined): void {
  if (folder === '') throw new CommandError(EXIT.usage, 'name a folder, or "." for this one');
  const target = path.resolve(folder);
  const name = programNameFor(path.basename(target), givenName);
  assertFree(folder);

  const contents = FILES.map((file) => [file, render(file, name)] as const);
  mkdirSync(target, { recursive: true });
  for (const [file, text] of contents) writeFileSync(path.join(target, file), text, { flag: 'wx' });

  if (givenName === undefined && name !== path.basename(target)) {
    note(`The program is named ${name}, because a name may have only a-z, 0-9 and "-".`);
  }
  print(`Wrote the project ${name} to ${folder}. It needs Node 24 or later. Run these commands next:`);
  print();
  if (target !== process.cwd()) print(`  ${commandLine('cd', folder.startsWith('-') ? `./${folder}` : folder)}`);
  // Steward runs on a Node that it has installed only if the user's own is too old for the project.
  if (process.execPath.startsWith(describeHost().cache + path.sep)) {
    print(`  export PATH=${commandLine(path.dirname(process.execPath))}:"$PATH"`);
  }
  const tarball = `${manifest.name}-${manifest.version}.tgz`;
  for (const command of [`npm install ./${tarball}`, 'npm test', 'npm run dev']) print(`  ${command}`);
  print();
  print(`Steward is not published, so first put ${tarball} into the project. "npm pack" makes it in a checkout.`);
}

function assertFree(folder: string): void {
  if (statSync(folder, { throwIfNoEntry: false })?.isDirectory() === false) {
    throw new CommandError(EXIT.failed, `${folder} is not a folder`);
  }
  const existing = FILES.filter((file) => lstatSync(path.join(folder, file), { throwIfNoEntry: false }));
  if (existing.length === 0) return;
  throw new CommandError(
    EXIT.failed,
    `nothing was written, because ${folder} already has ${existing.join(', ')}; choose another folder`,
  );
}

function render(file: string, name: string): string {
  // npm leaves every file named .gitignore out of a package.
  const source = path.join(TEMPLATE, file === '.gitignore' ? 'gitignore' : file);
  const text = readFileSync(source, 'utf8').replaceAll(TEMPLATE_NAME, name);
  if (file !== 'package.json') return text;
  const dependencies = { [manifest.name]: `^${manifest.version}` };
  return `${JSON.stringify({ ...(JSON.parse(text) as object), dependencies }, undefined, 2)}\n`;
}
