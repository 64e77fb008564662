import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { expect, test } from '@jest/globals';
import { createMachine, installerScript, until } from './machine.ts';

const LAUNCH = 'cli/bootstrap/launch.js';
const OLD_NODE = `--import=data:text/javascript,Object.defineProperty(process,'version',{value:'v20.0.0'})`;
const SERVER = `
  for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) {
    process.on(signal, () => { console.log(signal); process.exit(7); });
  }
  setTimeout(() => {}, 60_000);
  console.log('ready', process.pid);`;

/** A checkout whose `cli/main.ts` is the given program. */
function checkout(main) {
  const machine = createMachine();
  for (const file of ['cli/bootstrap', 'cli/steward.js', 'cli/start.js']) {
    cpSync(new URL(`../../../../${file}`, import.meta.url), machine.path(file), { recursive: true });
  }
  machine.write('cli/main.ts', main);
  machine.write('package.json', '{"type":"module"}');
  machine.write('package-lock.json', '{"packages":{}}');
  machine.write('node_modules/.package-lock.json', '{"packages":{}}');
  machine.write('bin/micromamba', installerScript());

  const start = (command, ...args) => {
    const env = { ...machine.env, npm_config_update_notifier: 'false' };
    const child = spawn(command, args, { cwd: machine.home, env });
    // `ended` resolves only when every descendant has closed the pipes.
    const run = { child, stdout: '', stderr: '', ended: once(child, 'close') };
    child.stdout.on('data', (text) => (run.stdout += text));
    child.stderr.on('data', (text) => (run.stderr += text));
    return run;
  };
  const npmStart = (script) => {
    machine.write('package.json', JSON.stringify({ type: 'module', scripts: { start: script } }));
    machine.env.PATH += `:${process.env.PATH}`;
    return start('npm', 'start');
  };
  return { ...machine, start, npmStart, node: (...args) => start(process.execPath, ...args) };
}

const ready = (run) => until(() => run.stdout.includes('ready'));

test('on an old Node the bin installs only Node, and passes on arguments, streams and the exit code', async () => {
  const { node, calls } = checkout(`
    console.log(process.version, process.argv.slice(2).join('|'));
    process.stdin.pipe(process.stdout);
    process.exitCode = 3;`);
  const run = node(OLD_NODE, 'cli/steward.js', '--help', 'a $b');
  run.child.stdin.end('input');
  expect(await run.ended).toEqual([3, null]);
  expect(run.stdout).toBe(`${process.version} --help|a $b\ninput`);
  expect(run.stderr).toContain('nodejs');
  expect(calls()).toHaveLength(1);
});

test('on a new Node the bin runs the command in its own process', async () => {
  const { node, calls } = checkout('console.log(process.pid)');
  const run = node('cli/steward.js');
  await run.ended;
  expect(Number(run.stdout)).toBe(run.child.pid);
  expect(calls()).toEqual([]);
});

test('the child has its Node first on PATH, and its threads and children inherit nothing of the handover', async () => {
  const { node, write } = checkout(`
    import { fork } from 'node:child_process';
    import { once } from 'node:events';
    import { Worker } from 'node:worker_threads';
    await import('../report.js');
    await once(new Worker('./report.js'), 'exit');
    fork('report.js');`);
  write(
    'report.js',
    `const settings = Object.keys(process.env).filter((name) => name.startsWith('STEWARD'));
     console.log(JSON.stringify([process.env.PATH.split(':')[0], process.execArgv, settings]));`,
  );
  const run = node(LAUNCH, '--no-warnings', 'cli/main.ts');
  await run.ended;
  expect(run.stdout).toBe(`${JSON.stringify([dirname(process.execPath), ['--no-warnings'], []])}\n`.repeat(3));
});

test.each(['SIGTERM', 'SIGINT', 'SIGHUP'])('%s reaches the child, and the wrapper waits for it', async (signal) => {
  const run = checkout(SERVER).node(LAUNCH, 'cli/main.ts');
  await ready(run);
  run.child.kill(signal);
  expect(await run.ended).toEqual([7, null]);
  expect(run.stdout).toContain(signal);
});

test.each(['SIGTERM', 'SIGKILL'])(
  'when the child is killed by %s, the wrapper dies of the same signal',
  async (signal) => {
    const run = checkout(`process.kill(process.pid, '${signal}')`).node(LAUNCH, 'cli/main.ts');
    expect(await run.ended).toEqual([null, signal]);
  },
);

test('the child stops when the wrapper is killed', async () => {
  const run = checkout(SERVER).node(LAUNCH, 'cli/main.ts');
  await ready(run);
  run.child.kill('SIGKILL');
  await run.ended;
  expect(run.stdout).toContain('SIGTERM');
});

test('the child stops when npm gets SIGTERM during a script like `npm start`', async () => {
  const run = checkout(SERVER).npmStart(`exec node ${LAUNCH} cli/main.ts`);
  await ready(run);
  run.child.kill('SIGTERM');
  await run.ended;
  expect(run.stdout).toContain('SIGTERM');
});

test('a background job outlives the shell and the npm that started it', async () => {
  const { npmStart } = checkout(SERVER);
  const background = npmStart(`nohup node ${LAUNCH} cli/main.ts & read line`);
  await ready(background);
  background.child.stdin.end('\n');
  await once(background.child, 'exit');

  process.kill(Number(/ready (\d+)/.exec(background.stdout)[1]), 'SIGINT');
  await background.ended;
  expect(background.stdout).toContain('SIGINT');
});

test('a signal during setup stops the installer, and the next start installs again', async () => {
  const { node, write, path, lines, calls } = checkout('');
  write('bin/micromamba', installerScript('echo $$ > pid; touch started; exec sleep 60'));
  const run = node(LAUNCH, 'cli/main.ts');
  await until(() => existsSync(path('started')));
  run.child.kill('SIGTERM');
  expect(await run.ended).toEqual([null, 'SIGTERM']);
  expect(() => process.kill(Number(lines('pid')[0]), 0)).toThrow('ESRCH');

  write('bin/micromamba', installerScript());
  const again = node(LAUNCH, 'cli/main.ts');
  expect(await again.ended).toEqual([0, null]);
  expect(again.stderr).not.toContain('Waiting');
  expect(calls().filter((call) => call.includes(' etcd>'))).toHaveLength(2);
});

test('a failed setup ends with its message and no stack trace', async () => {
  const { node, write } = checkout('');
  write('bin/micromamba', installerScript('echo "No space left on device"; exit 1'));
  const run = node(OLD_NODE, 'cli/steward.js');
  expect(await run.ended).toEqual([1, null]);
  expect(run.stderr).toMatch(/could not install nodejs.*No space left on device\n$/s);
  expect(run.stdout).toBe('');
});
