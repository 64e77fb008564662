import { spawn } from 'node:child_process';
import { delimiter, dirname } from 'node:path';
import { dieBy, supervise } from './child.js';

/**
 * Runs another Node in place of this one, as nearly as can be done without `exec`, which Node 20 lacks.
 *
 * @param {string} node
 * @param {string[]} args
 * @returns {Promise<never>}
 */
export async function handOver(node, args) {
  const preload = `--import=${new URL('preload.js', import.meta.url).href}`;
  const env = { ...withNodeFirst(node, process.env), STEWARD_WRAPPER_PID: String(process.pid) };
  const { code, signal } = await supervise(() => spawn(node, [preload, ...args], { env, stdio: 'inherit' }));
  return signal === null ? process.exit(code) : dieBy(signal);
}

/**
 * @param {string} node
 * @param {NodeJS.ProcessEnv} env
 */
export function withNodeFirst(node, env) {
  return { ...env, PATH: [dirname(node), env.PATH].filter(Boolean).join(delimiter) };
}
