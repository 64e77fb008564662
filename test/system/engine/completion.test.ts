import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import { ensureTools } from '../../../cli/bootstrap/tools.js';
import { FAST_START, ROOT, scratchFolder } from '../../support/program.ts';

/** Types $2 into the shell $1, on a terminal that zsh provides, and waits until the shell exits. */
const TYPIST = 'zmodload zsh/zpty; zpty shell "$1"; zpty -w shell "$2"; zpty -r shell';

const KUBECONFIG = {
  clusters: [{ name: 'c', cluster: { server: 'https://127.0.0.1:1' } }],
  users: [{ name: 'u', user: {} }],
  contexts: ['arn:aws:eks/prod', 'my $(touch ran) lab'].map((name) => ({ name, context: { cluster: 'c', user: 'u' } })),
  'current-context': 'arn:aws:eks/prod',
};

let tools;
beforeAll(async () => (tools = await ensureTools(['zsh', 'fish'])), 300_000);

test.concurrent.each([
  ['bash', () => 'bash --norc -i', 'eval "$(steward completion bash)"'],
  ['zsh', () => `${tools.zsh} -f -i`, 'autoload -U compinit; compinit -u -D; source <(steward completion zsh)'],
  ['fish', () => `${tools.fish} -N -i --features no-query-term`, 'steward completion fish | source'],
])('Tab completes a command line in %s', async (name, shell, load) => {
  const home = scratchFolder(name);
  const write = (file, text) => writeFileSync(path.join(home, file), text, { mode: 0o755 });
  write('kubeconfig', JSON.stringify(KUBECONFIG));
  write('nodes.yaml', '');
  write(
    'steward',
    `#!/bin/sh
    case $1 in completion | __complete) exec '${process.execPath}' '${ROOT}/cli/steward.js' "$@" ;; esac
    printf '[%s]' "$@" >>typed; echo >>typed`,
  );

  const keys = [
    load,
    'steward pl\t--output=js\t--context arn:aws:e\t--filename=no\t',
    'steward reconcile --context my\tbundle/a scal\tb',
    'exit',
  ];
  const env = {
    ...FAST_START,
    HOME: home,
    PATH: `${home}:${process.env.PATH}`,
    TERM: 'xterm',
    KUBECONFIG: 'kubeconfig',
  };
  await promisify(execFile)(tools.zsh, ['-f', '-c', TYPIST, 'typist', shell(), keys.join('\n')], {
    cwd: home,
    env,
    timeout: 60_000,
  });
  expect(readFileSync(path.join(home, 'typed'), 'utf8').split('\n')).toEqual([
    '[plan][--output=json][--context][arn:aws:eks/prod][--filename=nodes.yaml]',
    '[reconcile][--context][my $(touch ran) lab][bundle/a][scaling-group/b]',
    '',
  ]);
});
