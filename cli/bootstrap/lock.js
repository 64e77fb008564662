// One installation at a time for each cache. A contender files a claim, and holds the lock if it then sees no other
// live one. No claim is ever taken over, so recovery from a crash has no race.
import { randomUUID } from 'node:crypto';
import { mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

const RENEW_MS = 5_000;
// Process IDs are reused, so a live process does not prove a live claim.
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
  const claim = () => {
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, own), new Date().toISOString());
  };
  const withdraw = () => rmSync(join(folder, own), { force: true });

  for (let attempt = 0; ; attempt++) {
    try {
      claim();
    } catch (cause) {
      throw new Error(`Cannot write to the cache ${cache} (STEWARD_CACHE_DIR chooses another)`, { cause });
    }
    const rival = readdirSync(folder).find((name) => name !== own && isLive(folder, name));
    if (rival === undefined) break;
    withdraw();
    if (attempt === 0) log(`Waiting for the installation in process ${Number.parseInt(rival, 10)}`);
    await sleep(50 + Math.random() * 200);
  }

  const renewal = setInterval(claim, RENEW_MS);
  try {
    return await work();
  } finally {
    clearInterval(renewal);
    withdraw();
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
