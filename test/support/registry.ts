import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { ensureTools } from '../../cli/bootstrap/tools.js';
import * as stack from '../../infra/sandbox/stack/registry.ts';
import { workspaceIn } from './workspace.ts';

export const { crane: CRANE } = await ensureTools(['crane']);

/** A registry for tests that need no other server. */
export async function startRegistry() {
  const workspace = workspaceIn(mkdtempSync(path.join(tmpdir(), 'steward-scratch-')));
  const { host } = await stack.startRegistry(workspace);
  return { host, close: () => workspace.stop().then(() => rmSync(workspace.dir, { recursive: true })) };
}
