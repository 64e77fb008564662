import { existsSync, readdirSync, rmSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { CATALOG, TOOLS } from '../../../../cli/bootstrap/catalog.js';
import { describeHost } from '../../../../cli/bootstrap/host.js';
import { folderOf } from '../../../../cli/bootstrap/store.js';
import { ensureTools } from '../../../../cli/bootstrap/tools.js';
import { createMachine, installerScript } from './machine.ts';

const UNSOLVABLE = 'critical libmamba Could not solve for environment specs';
const failing = (pkg, output) => `case $spec in ${pkg}*) echo '${output}' >&2; exit 1 ;; esac`;

function machineWithInstaller(finalCommands) {
  const machine = createMachine();
  machine.write('bin/micromamba', installerScript(finalCommands));
  return { ...machine, etcdFolder: folderOf(describeHost(machine.options), CATALOG.etcd) };
}

test('each package is installed once, from conda-forge alone, and later calls are silent', async () => {
  const { options, calls, log } = machineWithInstaller();
  const paths = await ensureTools(TOOLS, options);
  expect(Object.keys(paths)).toEqual(TOOLS);
  expect(Object.values(paths).filter((path) => !existsSync(path))).toEqual([]);
  expect(log.join('\n')).toContain('etcd');
  for (const call of calls()) expect(call).toContain('--override-channels --channel conda-forge');

  log.length = 0;
  expect(await ensureTools(TOOLS, options)).toEqual(paths);
  expect(calls()).toHaveLength(new Set(TOOLS.map((name) => CATALOG[name])).size);
  expect(calls().join()).not.toContain('moto');
  expect(log).toEqual([]);
});

test.each([
  [{ STEWARD_CACHE_DIR: '/own', XDG_CACHE_HOME: '/xdg' }, '/own'],
  [{ STEWARD_CACHE_DIR: '', XDG_CACHE_HOME: '/xdg' }, '/xdg/kube-steward'],
  [{ XDG_CACHE_HOME: 'relative' }, '/home/me/.cache/kube-steward'],
  [{}, '/home/me/.cache/kube-steward'],
])('with %j the cache is %s', (env, cache) => {
  expect(describeHost({ env: { HOME: '/home/me', ...env } }).cache).toBe(cache);
});

test('a running Node that is new enough is used', async () => {
  const { options, calls } = machineWithInstaller();
  const node = { version: 'v25.1.0', path: '/new/node' };
  expect(await ensureTools(['node'], { ...options, node })).toEqual({ node: '/new/node' });
  expect(calls()).toEqual([]);
});

test.each([
  ['bin/mamba', undefined],
  ['bin/conda', undefined],
  ['opt/micromamba', 'MAMBA_EXE'],
  ['opt/conda', 'CONDA_EXE'],
])('%s serves as the installer', async (file, variable) => {
  const { options, env, write, calls } = createMachine();
  const installer = write(file, installerScript());
  if (variable) env[variable] = installer;
  await ensureTools(['etcd'], options);
  expect(calls()).toHaveLength(1);
});

test('an interrupted installation is done again, and its leftover files are removed', async () => {
  const { options, write, calls, etcdFolder } = machineWithInstaller('kill -9 $$');
  await expect(ensureTools(['etcd'], options)).rejects.toThrow('micromamba could not install etcd');
  const [abandoned] = readdirSync(etcdFolder);
  write('bin/micromamba', installerScript());
  await ensureTools(['etcd'], options);
  expect(calls()).toHaveLength(2);
  expect(readdirSync(etcdFolder)).not.toContain(abandoned);
});

test('a program that was deleted from the cache is installed again', async () => {
  const { options } = machineWithInstaller();
  rmSync((await ensureTools(['etcd'], options)).etcd);
  expect(existsSync((await ensureTools(['etcd'], options)).etcd)).toBe(true);
});

test('calls at the same time share one installation', async () => {
  const { options, calls } = machineWithInstaller();
  const results = await Promise.all([1, 2, 3].map(() => ensureTools(['etcd'], options)));
  expect(new Set(results.map(({ etcd }) => etcd)).size).toBe(1);
  expect(calls()).toHaveLength(1);
});

test('an old lock file is ignored even if its process ID is in use again', async () => {
  const { options, write, log } = machineWithInstaller();
  utimesSync(write(`.cache/kube-steward/lock/${process.pid}-old`, ''), 0, 0);
  await ensureTools(['etcd'], options);
  expect(log.join('\n')).not.toContain('Waiting');
});

test('a changed range is installed separately, and the old version is kept for other checkouts', async () => {
  const { options, calls } = machineWithInstaller();
  const { range } = CATALOG.etcd;
  const before = await ensureTools(['etcd'], options);
  CATALOG.etcd.range = '>=9';
  const after = await ensureTools(['etcd'], options).finally(() => (CATALOG.etcd.range = range));
  expect(calls()[1]).toMatch(/ etcd>=9$/);
  expect(after.etcd).not.toBe(before.etcd);
  expect(existsSync(before.etcd)).toBe(true);
});

test.each([UNSOLVABLE, 'PackagesNotFoundInChannelsError: The following packages are not available'])(
  'after "%s" the program on PATH is used, without asking again',
  async (output) => {
    const { options, write, calls, etcdFolder } = machineWithInstaller(failing('etcd', output));
    const etcd = write('bin/etcd', '');
    expect(await ensureTools(['etcd'], options)).toEqual({ etcd });
    utimesSync(join(etcdFolder, 'unavailable'), 1, 1);
    expect(await ensureTools(['etcd'], options)).toEqual({ etcd });
    expect(calls()).toHaveLength(1);
  },
);

test('an unavailable tool does not stop the others, gets advice, and is retried once a day', async () => {
  const { options, write, calls, etcdFolder } = machineWithInstaller(failing('etcd', UNSOLVABLE));
  const advice = /^etcd is missing: conda-forge has no etcd .* for linux-x64\. Put etcd .* on PATH\.[^\n]*$/;
  await expect(ensureTools(['etcd', 'temporal'], options)).rejects.toThrow(advice);
  expect(calls()).toHaveLength(2);
  await expect(ensureTools(['etcd', 'temporal'], options)).rejects.toThrow(advice);
  expect(calls()).toHaveLength(2);

  utimesSync(join(etcdFolder, 'unavailable'), 1, 1);
  write('bin/micromamba', installerScript());
  expect((await ensureTools(['etcd'], options)).etcd).toContain(etcdFolder);
});

test('a Node on PATH is used only if it is new enough', async () => {
  const { options, env, write, path } = machineWithInstaller(failing('nodejs', UNSOLVABLE));
  write('bin/node', '#!/bin/sh\necho v22.3.0');
  await expect(ensureTools(['node'], options)).rejects.toThrow('Node 24 or later');
  const node = write('later/node', '#!/bin/sh\necho v24.0.0');
  env.PATH += `:${path('later')}`;
  expect(await ensureTools(['node'], options)).toEqual({ node });
});

test.each([
  'Download error (7) Could not connect to server',
  `Subdir conda-forge/linux-64 not loaded! ${UNSOLVABLE}`,
  'CondaHTTPError: HTTP 000 CONNECTION FAILED',
])('"%s" ends the installation, and is not mistaken for a missing build', async (output) => {
  const { options, write, calls, etcdFolder } = machineWithInstaller(failing('etcd', output));
  write('bin/etcd', '');
  await expect(ensureTools(['etcd', 'temporal'], options)).rejects.toThrow(output);
  expect(calls()).toHaveLength(1);
  write('bin/micromamba', installerScript());
  expect((await ensureTools(['etcd'], options)).etcd).toContain(etcdFolder);
});

test('the error names an unknown tool or an unusable cache', async () => {
  const { options, env, write } = machineWithInstaller();
  await expect(ensureTools(['toString'], options)).rejects.toThrow('Unknown tool "toString"');
  env.STEWARD_CACHE_DIR = write('a-file', '');
  await expect(ensureTools(['etcd'], options)).rejects.toThrow(/Cannot write to the cache .*a-file/);
});
