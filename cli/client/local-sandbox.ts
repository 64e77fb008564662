/** Finds a running sandbox by the record in its folder, so that commands can reach it without any settings. */
import { existsSync, statSync } from 'node:fs';
import path from 'node:path';
import { readJson } from '../../lib/json-file.ts';
import { isFree } from '../../lib/ports.ts';

export const RECORD = 'sandbox.json';

/** The state that a sandbox keeps across restarts. */
export interface SandboxRecord {
  /** Set while a sandbox runs here. */
  pid?: number | undefined;
  ports: Record<string, number>;
  /** The examples already applied. They are not applied again, so that the user's edits last. */
  applied: string[];
}

/** Returns the sandbox that is running in `preferred`, or else in the nearest `.sandbox` folder at or above `from`. */
export async function findSandbox(from: string, preferred?: string) {
  const parts = path.resolve(from).split(path.sep);
  const above = parts.map((_, depth) => [...parts.slice(0, parts.length - depth), '.sandbox'].join(path.sep));
  for (const dir of preferred ? [preferred, ...above] : above) {
    const file = path.join(dir, RECORD);
    // A kubeconfig can name a program to run, so never use one that another user left in a shared folder.
    const record = existsSync(file) && statSync(file).uid === process.getuid?.() && readJson<SandboxRecord>(file);
    if (!record || !(await isRunning(record))) continue;
    const address = (name: string) => {
      if (!record.ports[name]) throw new Error(`the sandbox in ${dir} is still starting`);
      return `127.0.0.1:${record.ports[name]}`;
    };
    return {
      dir,
      kubeconfig: path.join(dir, 'kubeconfig'),
      apiAddress: address('kube-apiserver'),
      temporalAddress: address('temporal'),
      uiUrl: `http://${address('temporal-ui')}`,
    };
  }
  return undefined;
}

/** After a crash, another process may reuse the process ID, so one of the sandbox's ports must also be in use. */
export async function isRunning({ pid, ports }: SandboxRecord): Promise<boolean> {
  if (!pid || pid === process.pid) return false;
  try {
    process.kill(pid, 0);
  } catch {
    return false;
  }
  return (await Promise.all(Object.values(ports).map(isFree))).includes(false);
}
