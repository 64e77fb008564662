import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { describeHost } from '../../../cli/bootstrap/host.js';

export const CACHE = path.join(describeHost().cache, 'pods');

/** Returns the folder of this name, which `fill` fills anew unless it was last filled from the same `inputs`. */
export async function cached(name, inputs, fill) {
  const folder = path.join(CACHE, name);
  const digest = inputs.reduce((hash, input) => hash.update(input).update('\0'), createHash('sha256')).digest('hex');
  const stamp = path.join(folder, `.from-${digest}`);
  if (existsSync(stamp)) return folder;

  console.error(`Preparing ${folder}`);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  await fill(folder);
  writeFileSync(stamp, '');
  return folder;
}

/** Runs a program to its end, and returns its standard output. */
export function sh([program, ...args], options) {
  const { status, error, stdout, stderr } = spawnSync(program, args, { maxBuffer: Infinity, ...options });
  if (status !== 0) throw error ?? new Error(`${program} ${args.join(' ')} failed:\n${String(stderr)}`);
  return stdout;
}
