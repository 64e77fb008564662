import { createCli } from '../../../cli/cli.ts';
import { steward } from '../../../controllers/index.ts';
import { runCommand } from '../../support/commands.ts';

/** The candidates for the last word of the line, or `files`. */
async function complete(line, program = steward) {
  const { code, stdout } = await runCommand(program, ['__complete', '--', ...line.split(' ')], {});
  const [mode, ...lines] = stdout.trimEnd().split('\n');
  expect(code).toBe(0);
  return mode === 'files' ? mode : lines.map((one) => one.split('\t')[0]);
}

test('every command and every flag is offered, but no hidden one', async () => {
  const commands = createCli(steward).commands.filter((command) => command.name() !== '__complete');
  expect(await complete('')).toEqual([...commands.map((command) => command.name()), 'help']);
  for (const command of commands) {
    const flags = command.options.filter(({ hidden }) => !hidden).map(({ long }) => long);
    expect(await complete(`${command.name()} --`)).toEqual([...flags, '--help']);
  }
  expect(await complete('uninstall --n')).toEqual([]);
});

test.each([
  ['--v', ['--version']],
  ['help pl', ['plan']],
  ['rollout ', ['status', 'approve', 'pause', 'resume', 'help']],
  ['rollout status nodes --w', ['--watch']],
  ['completion ', ['bash', 'zsh', 'fish']],
  ['completion bash ', []],
  ['get -o j', ['json']],
  ['get --output=y', ['--output=yaml']],
  ['get --phase Blocked,Re', ['Blocked,Reconciling', 'Blocked,Retrying']],
  ['run --controllers bundle,bun', ['bundle,bundle-instance']],
  ['run --roles=dis', ['--roles=dispatcher']],
  ['plan -f ', 'files'],
  ['get --kubeconfig=', 'files'],
  ['prebuild ', 'files'],
  ['describe -n shop ke', ['keptn-workload']],
  ['reconcile bundle/a sc', ['scaling-group/']],
  ['reconcile --all sc', ['scaling-group']],
  ['reconcile --all bundle ', []],
  ['reconcile --reason ', []],
  ['reconcile --reason --a', []],
  ['get --timeout soon ', []],
  ['get nonsense ', []],
  ['nonsense ', []],
])('%j completes to %j', async (line, expected) => {
  expect(await complete(line)).toEqual(expected);
});

test('another program completes its own name and controllers', async () => {
  const program = { ...steward, name: 'my-dns', controllers: steward.controllers.slice(0, 1) };
  expect(await complete('get ', program)).toEqual([steward.controllers[0].name]);
  for (const shell of ['bash', 'zsh', 'fish']) {
    const { stdout } = await runCommand(program, ['completion', shell], {});
    expect(stdout).toContain('my-dns __complete');
    expect(stdout).not.toContain('steward');
  }
});
