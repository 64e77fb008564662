// Allows one installation at a time in each cache. A process writes its own lock file, and holds the lock if it then
// sees no other live one. No process takes over another's file, so recovery from a crash has no race.
import { randomUUID } from 'node:crypto';
import { mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

const RENEW_MS = 5_000;
// Process IDs are reused, so a lock file counts only while its owner keeps renewing it.
const EXPIRE_MS = 60_000;

/**
 * @template T
 * @param {import('./host.js').Host} host
 * @param {() => Promise<T>} work
 * @returns {Promise<T>}
 */
export async function withLock({ cache, log }, work) {
  const folder = join(cache, 'lock');
  const own = `${process.pid}-${randomUUID()}`;
  const writeLockFile = () => {
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, own), new Date().toISOString());
  };
  const removeLockFile = () => rmSync(join(folder, own), { force: true });

  for (let attempt = 0; ; attempt++) {
    try {
      writeLockFile();
    } catch (cause) {
      throw new Error(`Cannot write to the cache ${cache} (set STEWARD_CACHE_DIR to use another)`, { cause });
    }
    const holder = readdirSync(folder).find((name) => name !== own && isLive(folder, name));
    if (holder === undefined) break;
    removeLockFile();
    if (attempt === 0) log(`Waiting for the installation in process ${Number.parseInt(holder, 10)}`);
    await sleep(50 + Math.random() * 200);
  }

  const renewal = setInterval(writeLockFile, RENEW_MS);
  try {
    return await work();
  } finally {
    clearInterval(renewal);
    removeLockFile();
  }
}

/**
 * @param {string} folder
 * @param {string} name
 */
function isLive(folder, name) {
  try {
    process.kill(Number.parseInt(name, 10), 0);
    return Date.now() - statSync(join(folder, name)).mtimeMs < EXPIRE_MS;
  } catch {
    return false;
  }
}
