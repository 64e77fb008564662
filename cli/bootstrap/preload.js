// `handOver` loads this into the new Node, so that it stops when its wrapper is killed. This module removes its
// variable and its flag, because child processes and worker threads inherit the environment and `execArgv`.
const POLL_MS = 250;
const GRACE_MS = 60_000;

const wrapper = process.env.STEWARD_WRAPPER_PID;
delete process.env.STEWARD_WRAPPER_PID;
process.execArgv = process.execArgv.filter(
  (arg) => !(arg.startsWith('--import=') && arg.endsWith('/bootstrap/preload.js')),
);

// A wrapper that gets SIGKILL cannot forward it. The child can only notice that its parent process ID has changed.
const poll = setInterval(() => {
  if (wrapper === undefined || process.ppid === Number(wrapper)) return;
  clearInterval(poll);
  process.kill(process.pid, 'SIGTERM');
  setTimeout(() => process.kill(process.pid, 'SIGKILL'), GRACE_MS).unref();
}, POLL_MS).unref();
