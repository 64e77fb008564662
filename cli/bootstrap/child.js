import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import { delimiter, dirname } from 'node:path';

const STOP_SIGNALS = /** @type {const} */ (['SIGTERM', 'SIGINT', 'SIGHUP']);

/**
 * Runs another Node in place of this one. Node 20 has no `exec`, so this process stays as a wrapper.
 *
 * @param {string} node
 * @param {string[]} args
 * @returns {Promise<never>}
 */
export async function handOver(node, args) {
  const preload = `--import=${new URL('preload.js', import.meta.url).href}`;
  const env = { ...withNodeFirst(node, process.env), STEWARD_WRAPPER_PID: String(process.pid) };
  const { code, signal } = await supervise(() => spawn(node, [preload, ...args], { env, stdio: 'inherit' }));
  return signal === null ? process.exit(code) : exitWithSignal(signal);
}

/**
 * @param {string} node
 * @param {NodeJS.ProcessEnv} env
 */
export function withNodeFirst(node, env) {
  return { ...env, PATH: [dirname(node), env.PATH].filter(Boolean).join(delimiter) };
}

/**
 * Starts a child and waits for it, forwarding every stop signal that this process receives in the meantime.
 *
 * @param {() => import('node:child_process').ChildProcess} start
 */
async function supervise(start) {
  /** @type {import('node:child_process').ChildProcess} */
  let child;
  /** @type {NodeJS.Signals | undefined} */
  let received;
  /** @param {NodeJS.Signals} signal */
  const forward = (signal) => {
    received = signal;
    child.kill(signal);
  };
  // Listen first. Otherwise a signal could end this process just after the child has started.
  for (const signal of STOP_SIGNALS) process.on(signal, forward);
  try {
    child = start();
    const [code, signal] = await once(child, 'close');
    return { code, signal, received };
  } finally {
    for (const signal of STOP_SIGNALS) process.off(signal, forward);
  }
}

/**
 * Runs an installation step and returns whether it succeeded. An unhandled stop signal also ends this process.
 *
 * @param {() => import('node:child_process').ChildProcess} start
 */
export async function runStep(start) {
  const { code, received } = await supervise(start);
  if (received === undefined) return code === 0;
  if (process.listenerCount(received) === 0) exitWithSignal(received);
  throw new Error(`The installation was interrupted by ${received}`);
}

/**
 * @param {NodeJS.Signals} signal
 * @returns {never}
 */
function exitWithSignal(signal) {
  process.kill(process.pid, signal);
  // Node ignores SIGPIPE, and process 1 ignores every signal that it does not handle.
  process.exit(128 + constants.signals[signal]);
}
