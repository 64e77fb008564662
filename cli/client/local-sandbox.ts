/** Finds a running sandbox by the record that it keeps in its folder, so that commands reach it without any settings. */
import { existsSync, statSync } from 'node:fs';
import path from 'node:path';
import { readJson } from '../../lib/json-file.ts';
import { isFree } from '../../lib/ports.ts';

export const RECORD = 'sandbox.json';

/** What one run of the sandbox leaves for the next. */
export interface SandboxRecord {
  /** Set while a sandbox runs here. */
  pid?: number | undefined;
  ports: Record<string, number>;
  /** The examples already applied. They are the user's to edit from then on. */
  applied: string[];
}

export interface RunningSandbox {
  dir: string;
  kubeconfig: string;
  apiAddress: string;
  temporalAddress: string;
  uiUrl: string;
}

/** The sandbox that runs in `preferred`, or else in the nearest `.sandbox` from `from` upwards. */
export async function findSandbox(from: string, preferred?: string): Promise<RunningSandbox | undefined> {
  const parts = path.resolve(from).split(path.sep);
  const above = parts.map((_, depth) => [...parts.slice(0, parts.length - depth), '.sandbox'].join(path.sep));
  for (const dir of preferred ? [preferred, ...above] : above) {
    const file = path.join(dir, RECORD);
    // A kubeconfig can name a program to run, so one that another user left in a shared folder must not be picked up.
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

/** After a crash the process ID may be somebody else's, so one of its ports must be in use too. */
export async function isRunning({ pid, ports }: SandboxRecord): Promise<boolean> {
  if (!pid || pid === process.pid) return false;
  try {
    process.kill(pid, 0);
  } catch {
    return false;
  }
  return (await Promise.all(Object.values(ports).map(isFree))).includes(false);
}
