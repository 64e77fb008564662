import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterEach } from '@jest/globals';

const roots = [];
afterEach(() => {
  for (const root of roots.splice(0)) rmSync(root, { recursive: true, force: true });
});

/** A fake installer. `finalCommands` is shell code that runs once the files are in place, and can use `$spec`. */
export const installerScript = (finalCommands = '') => `#!/bin/sh
PATH=/usr/bin:/bin
prefix=$4; spec=$8
echo "\${0##*/} $*" >> "$HOME/calls"
case $spec in
  nodejs*) programs=node ;;
  kubernetes-server*) programs='kube-apiserver kube-controller-manager' ;;
  kubernetes-client*) programs=kubectl ;;
  kubernetes-helm*) programs=helm ;;
  temporalio-cli*) programs=temporal ;;
  etcd*) programs=etcd ;;
  crane*) programs=crane ;;
esac
mkdir -p "$prefix/bin"
for program in $programs; do ln -s "$REAL_NODE" "$prefix/bin/$program"; done
echo 'Transaction starting'
${finalCommands}
`;

/** A home folder with an empty cache, whose PATH holds only what a test puts there, and whose Node is too old. */
export function createMachine() {
  const home = realpathSync(mkdtempSync(join(tmpdir(), 'steward tools ')));
  roots.push(home);
  const path = (name) => join(home, name);
  const lines = (name) => (existsSync(path(name)) ? readFileSync(path(name), 'utf8').trimEnd().split('\n') : []);
  const write = (name, text) => {
    mkdirSync(dirname(path(name)), { recursive: true });
    writeFileSync(path(name), text, { mode: 0o755 });
    return path(name);
  };
  const log = [];
  const env = { HOME: home, PATH: path('bin'), REAL_NODE: process.execPath };
  const options = {
    env,
    log: (line) => log.push(line),
    platform: 'linux-x64',
    node: { version: 'v20.0.0', path: '/old/node' },
    // No test may fall through to the real release.
    micromambaRelease: 'unreachable:',
  };
  return { home, path, lines, write, log, env, options, calls: () => lines('calls') };
}

export async function until(condition) {
  const deadline = Date.now() + 30_000;
  while (!condition()) {
    if (Date.now() > deadline) throw new Error(`Timed out waiting for ${condition}`);
    await sleep(10);
  }
}
