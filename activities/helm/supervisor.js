// Usage: `node supervisor.js DEADLINE FOLDER PROGRAM ARGS…`, as the leader of a process group. It is a separate process
// so that it enforces the deadline and removes the folder with the credentials even if the worker is killed.
import { spawn } from 'node:child_process';
import { rmSync } from 'node:fs';

const MAX_OUTPUT = 4 * 1024 * 1024;

const [deadline, folder = '', program = '', ...args] = process.argv.slice(2);
const cleanUp = () => rmSync(folder, { recursive: true, force: true, maxRetries: 3 });

// Register this before Helm starts. Otherwise an early signal would end the supervisor and leave Helm running.
process.on('SIGTERM', () => child.kill('SIGTERM'));

// Helm writes to the supervisor, because a pipe to the worker would break mid-release if the worker died.
const child = spawn(program, args, { stdio: ['ignore', 'ignore', 'pipe'] });
let output = '';
child.stderr.setEncoding('utf8').on('data', (text) => (output = (output + text).slice(0, MAX_OUTPUT)));
child.on('error', (error) => (output = `Error: could not start Helm (${error.message}); see STEWARD_HELM_PROGRAM`));

const limit = setTimeout(
  () => {
    child.kill('SIGKILL');
    try {
      cleanUp();
    } finally {
      process.kill(0, 'SIGKILL');
    }
  },
  Number(deadline) - Date.now(),
);

child.on('close', (code) => {
  clearTimeout(limit);
  cleanUp();
  process.exitCode = code === 0 ? 0 : 1;
  process.stderr.on('error', () => {}).write(output);
});
