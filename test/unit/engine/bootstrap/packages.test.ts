import { rmSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { ensurePackages } from '../../../../cli/bootstrap/packages.js';
import { createMachine } from './machine.ts';

const v1 = { version: '1.0.0' };
const native = { ...v1, optional: true, os: [process.platform], cpu: [process.arch] };

function project(locked, installed) {
  const machine = createMachine();
  const lockFile = (entries) =>
    JSON.stringify({
      packages: Object.fromEntries(Object.entries(entries).map(([name, entry]) => [`node_modules/${name}`, entry])),
    });
  machine.write('package-lock.json', lockFile(locked));
  if (installed) machine.write('node_modules/.package-lock.json', lockFile(installed));
  for (const name of Object.keys(installed ?? {})) machine.write(`node_modules/${name}/package.json`, '{}');
  machine.write('bin/npm', '#!/bin/sh\necho "${PATH%%:*} $*" >> calls');
  return { ...machine, ensure: () => ensurePackages(machine.home, '/new/bin/node', machine.options) };
}

test.each([
  ['there is no node_modules', { a: v1 }, undefined],
  ['a package is missing', { a: v1, b: { ...v1, dev: true } }, { a: v1 }],
  ['a version differs', { a: { version: '2.0.0' } }, { a: v1 }],
  ['native code for this machine is missing', { a: native }, {}],
])('npm ci runs under the new Node, with dev packages, when %s', async (_, locked, installed) => {
  const { ensure, calls } = project(locked, installed);
  await ensure();
  expect(calls()).toEqual([expect.stringMatching(/^\/new\/bin ci --include=dev --include=optional/)]);
});

test.each([
  ['everything is installed', { a: v1 }, { a: v1 }],
  ['the developer added a package', { a: v1 }, { a: v1, b: v1 }],
  ['the developer linked a package', { a: v1 }, { a: { link: true } }],
  ['native code for other machines is missing', { a: { ...native, os: ['aix'] }, b: { ...native, libc: ['x'] } }, {}],
])('npm does not run when %s', async (_, locked, installed) => {
  const { ensure, calls, log } = project(locked, installed);
  await ensure();
  expect([...calls(), ...log]).toEqual([]);
});

test('a package whose folder was deleted is installed again', async () => {
  const { ensure, calls, path } = project({ a: v1 }, { a: v1 });
  rmSync(path('node_modules/a'), { recursive: true });
  await ensure();
  expect(calls()).toHaveLength(1);
});

test('the error names a failed npm ci or a broken lock file', async () => {
  const { ensure, write } = project({ a: v1 });
  write('bin/npm', '#!/bin/sh\nexit 1');
  await expect(ensure()).rejects.toThrow('npm ci failed');
  write('package-lock.json', '<<<<<<< HEAD');
  await expect(ensure()).rejects.toThrow(/Cannot read .*package-lock.json/);
});
