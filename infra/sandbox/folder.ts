import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { isRunning, RECORD, type SandboxRecord } from '../../cli/client/local-sandbox.ts';
import { readJson, writeJson } from '../../lib/json-file.ts';
import { Ports } from './stack/ports.ts';
import { Workspace } from './stack/workspace.ts';

/**
 * Records that this process uses the folder. Throws if it holds other files or a running sandbox. `save` writes the
 * record again with the ports that are taken by then, and without a process ID once the sandbox has stopped.
 */
export async function claimFolder(dir: string) {
  mkdirSync(dir, { recursive: true, mode: 0o700 });
  const earlier = readJson<SandboxRecord>(path.join(dir, RECORD));
  if (!earlier && readdirSync(dir).length > 0) throw new Error(`${dir} holds other files; give --dir an empty folder`);
  if (earlier && (await isRunning(earlier))) {
    throw new Error(`a sandbox is already running in ${dir} (process ${earlier.pid}); stop it, or use another --dir`);
  }

  const record: SandboxRecord = { ports: {}, applied: [], ...earlier };
  const workspace = new Workspace(dir, new Ports(record.ports));
  const save = (pid?: number) =>
    writeJson(workspace.path(RECORD), { ...record, pid, ports: { ...record.ports, ...workspace.ports.taken } });
  save(process.pid);
  // The folder holds tokens, and may be inside any Git repository.
  writeFileSync(workspace.path('.gitignore'), '*\n');
  rmSync(workspace.path('logs'), { recursive: true, force: true });
  return { record, workspace, save };
}
