// Loaded into the Node that is handed over to, so that it stops when its wrapper is killed. It removes its own traces,
// because children and worker threads inherit both the environment and `execArgv`.
const POLL_MS = 250;
const GRACE_MS = 60_000;

const wrapper = process.env.STEWARD_WRAPPER_PID;
delete process.env.STEWARD_WRAPPER_PID;
process.execArgv = process.execArgv.filter(
  (arg) => !(arg.startsWith('--import=') && arg.endsWith('/bootstrap/preload.js')),
);

// A process that is killed with SIGKILL tells its children nothing. All that they can see is that their parent changes.
const poll = setInterval(() => {
  if (wrapper === undefined || process.ppid === Number(wrapper)) return;
  clearInterval(poll);
  process.kill(process.pid, 'SIGTERM');
  setTimeout(() => process.kill(process.pid, 'SIGKILL'), GRACE_MS).unref();
}, POLL_MS).unref();
