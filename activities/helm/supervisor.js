// Usage: `node supervisor.js DEADLINE FOLDER PROGRAM ARGS…`, as the leader of a process group. It is a separate process
// so that it enforces the deadline and removes the folder with the credentials even if the worker is killed.
// It prints how Helm ended, as one line of JSON.
import { spawn } from 'node:child_process';
import { rmSync } from 'node:fs';

const MAX_OUTPUT = 4 * 1024 * 1024;

const [deadline, folder = '', program = '', ...args] = process.argv.slice(2);
const cleanUp = () => rmSync(folder, { recursive: true, force: true, maxRetries: 3 });

/**
 * @param {import('./ending.ts').Ending} ending
 * @param {() => void} [then] Called even if the worker is no longer there to read the report.
 */
function report(ending, then) {
  process.stdout.on('error', () => {}).write(`${JSON.stringify(ending)}\n`, then);
}

// Register this before Helm starts. Otherwise an early signal would end the supervisor and leave Helm running.
process.on('SIGTERM', () => child.kill('SIGTERM'));

// Helm writes to the supervisor, because a pipe to the worker would break mid-release if the worker died.
const child = spawn(program, args, { stdio: ['ignore', 'ignore', 'pipe'] });
let output = '';
child.stderr.setEncoding('utf8').on('data', (text) => (output = (output + text).slice(0, MAX_OUTPUT)));
/** @type {import('./ending.ts').Ending | undefined} */
let failure;
child.on('error', (error) => (failure = { type: 'notStarted', cause: error.message }));

const limit = setTimeout(
  () => {
    child.off('close', finish).kill('SIGKILL');
    try {
      cleanUp();
    } finally {
      report({ type: 'timedOut' }, () => process.kill(0, 'SIGKILL'));
    }
  },
  Number(deadline) - Date.now(),
);

child.on('close', finish);

/**
 * @param {number | null} code
 * @param {NodeJS.Signals | null} signal
 */
function finish(code, signal) {
  clearTimeout(limit);
  cleanUp();
  report(failure ?? { type: 'exited', code, signal, output });
}
