import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { ensureTools } from '../../cli/bootstrap/tools.js';
import { Ports } from '../../infra/sandbox/stack/ports.ts';
import * as stack from '../../infra/sandbox/stack/registry.ts';
import { Site } from '../../infra/sandbox/stack/workspace.ts';

export const { crane: CRANE } = await ensureTools(['crane']);

/** A registry for tests that need no other server. */
export async function startRegistry() {
  const site = new Site(mkdtempSync(path.join(tmpdir(), 'steward-scratch-')), new Ports());
  const { host } = await stack.startRegistry(site);
  return { host, close: () => site.stop().then(() => rmSync(site.dir, { recursive: true })) };
}
