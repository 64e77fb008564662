// Loaded into the Node that is handed over to, so that it stops when its wrapper is killed. It removes its own traces,
// because children and worker threads inherit both the environment and `execArgv`.
import { stopWhen } from './tether.js';

const wrapper = process.env.STEWARD_WRAPPER_PID;
delete process.env.STEWARD_WRAPPER_PID;
process.execArgv = process.execArgv.filter(
  (arg) => !(arg.startsWith('--import=') && arg.endsWith('/tools/preload.js')),
);

if (wrapper !== undefined) stopWhen(() => process.ppid !== Number(wrapper));
