// A process that is killed outright tells its children nothing; all that they can see is that their parent changes.
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';

const POLL_MS = 250;
const GRACE_MS = 60_000;
const NPM = /^npm( |$)/;
const SHELL = /^\S*sh -c /;
const BACKGROUND_JOB = /(?<![&<>])&(?![&>])/;

/**
 * Sends this process SIGTERM once it is orphaned, and SIGKILL if that does not end it. Keeps no process alive.
 *
 * @param {() => boolean} isOrphaned
 */
export function stopWhen(isOrphaned) {
  const poll = setInterval(() => {
    if (!isOrphaned()) return;
    clearInterval(poll);
    process.kill(process.pid, 'SIGTERM');
    setTimeout(() => process.kill(process.pid, 'SIGKILL'), GRACE_MS).unref();
  }, POLL_MS).unref();
}

/**
 * Stops this process when the npm whose script it is has gone. npm signals only the script's shell, which may not pass
 * that on. Any other parent is free to leave, as after `nohup steward run &`.
 */
export function stopWithNpm() {
  if (process.env.npm_lifecycle_event === undefined) return;
  const line = lineToNpm(process.ppid);
  if (line.length === 0) return;
  stopWhen(() => {
    const parents = [process.ppid, ...line.slice(0, -1).map((pid) => inspect(pid)?.parent)];
    return parents.some((parent, index) => parent !== undefined && parent !== line[index]);
  });
}

/**
 * The processes from `pid` up to the outermost npm, as long as only npm and its foreground shells lie on the way.
 *
 * @param {number} pid
 * @returns {number[]}
 */
function lineToNpm(pid) {
  const found = inspect(pid);
  if (found === undefined) return [];
  if (NPM.test(found.command)) return [pid, ...lineToNpm(found.parent)];
  if (!SHELL.test(found.command) || BACKGROUND_JOB.test(found.command)) return [];
  const above = lineToNpm(found.parent);
  return above.length > 0 ? [pid, ...above] : [];
}

/**
 * @param {number} pid
 * @returns {{ parent: number, command: string } | undefined}
 */
function inspect(pid) {
  if (process.platform !== 'linux') {
    const { stdout } = spawnSync('ps', ['-o', 'ppid=', '-o', 'args=', '-p', String(pid)]);
    const [, parent, command] = /^\s*(\d+)\s+(.*)/.exec(String(stdout)) ?? [];
    return command === undefined ? undefined : { parent: Number(parent), command };
  }
  // Small Linux images have no `ps`.
  try {
    const parent = /^PPid:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1];
    return { parent: Number(parent), command: readFileSync(`/proc/${pid}/cmdline`, 'utf8').replaceAll('\0', ' ') };
  } catch {
    return undefined;
  }
}
