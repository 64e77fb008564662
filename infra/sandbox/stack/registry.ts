import { mkdirSync } from 'node:fs';
import { ensureTools } from '../../../cli/bootstrap/tools.js';
import { Crane } from '../images.ts';
import type { Workspace } from './workspace.ts';

/** Starts `crane registry serve`, which keeps blobs on disk but manifests only in memory. */
export async function startRegistry(
  workspace: Workspace,
  { name = 'registry', signal }: { name?: string; signal?: AbortSignal } = {},
) {
  const tools = await ensureTools(['crane']);
  const host = `127.0.0.1:${await workspace.ports.take(name)}`;
  mkdirSync(workspace.path(name), { recursive: true });
  const server = workspace.daemon({
    name,
    command: [tools.crane, 'registry', 'serve', `--address=${host}`, `--disk=${workspace.path(name)}`],
    ready: async () => (await fetch(`http://${host}/v2/`, { method: 'HEAD' })).ok,
  });
  await server.start(signal);
  return { host, crane: new Crane(tools.crane, workspace.env) };
}
