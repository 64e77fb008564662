import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { isRunning, RECORD, type SandboxRecord } from '../../cli/client/local-sandbox.ts';
import { readJson, writeJson } from '../../lib/json-file.ts';

/** Takes the folder for this process, or says why not. */
export async function claimFolder(dir: string): Promise<SandboxRecord> {
  mkdirSync(dir, { recursive: true, mode: 0o700 });
  const earlier = readJson<SandboxRecord>(path.join(dir, RECORD));
  if (!earlier && readdirSync(dir).length > 0) throw new Error(`${dir} holds other files; give --dir an empty folder`);
  if (earlier && (await isRunning(earlier))) {
    throw new Error(`a sandbox is already running in ${dir} (process ${earlier.pid}); stop it, or use another --dir`);
  }

  const record = { ports: {}, applied: [], ...earlier, pid: process.pid };
  saveRecord(dir, record);
  // It holds tokens, and may be inside any repository.
  writeFileSync(path.join(dir, '.gitignore'), '*\n');
  rmSync(path.join(dir, 'logs'), { recursive: true, force: true });
  return record;
}

export function saveRecord(dir: string, record: SandboxRecord): void {
  writeJson(path.join(dir, RECORD), record);
}
