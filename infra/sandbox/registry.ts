/** The sandbox's registry. crane loses its manifests when it stops, so a proxy records them to replay at startup. */
import { once } from 'node:events';
import http, { type IncomingMessage, type ServerResponse } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { readJson, writeJson } from '../../lib/json-file.ts';
import type { ImageSpec } from './images.ts';
import { startRegistry } from './stack/registry.ts';
import type { Workspace } from './stack/workspace.ts';

/** The examples cannot know the registry's port, so they use this name, and Steward uses the registry as its mirror. */
const EXAMPLE_REGISTRY = 'registry.example';

export type SandboxRegistry = Awaited<ReturnType<typeof startSandboxRegistry>>;

/** A request that changed a manifest or a tag. */
interface Change {
  method: string;
  path: string;
  type: string;
  body: string;
}

export async function startSandboxRegistry(workspace: Workspace, signal?: AbortSignal) {
  const { host: upstream, crane } = await startRegistry(workspace, { name: 'crane', signal });
  const file = workspace.path('manifests.json');
  const changes = readJson<Change[]>(file) ?? [];
  for (const { method, path, type, body } of changes) {
    const response = await fetch(`http://${upstream}${path}`, { method, body, headers: { 'content-type': type } });
    if (!response.ok) throw new Error(`the registry rejected ${path} from ${file}: ${await response.text()}`);
  }

  const save = (change: Change) => {
    changes.push(change);
    writeJson(file, changes);
  };
  const proxy = http.createServer((request, response) => {
    forward(request, response, upstream, save).catch(() => response.destroy());
  });
  const port = await workspace.ports.take('registry');
  await once(proxy.listen(port, '127.0.0.1'), 'listening');
  const host = `127.0.0.1:${port}`;

  return {
    /** The address to push to. */
    host,
    /** The settings that point Steward at this registry. */
    env: { STEWARD_REGISTRY_MIRRORS: `${EXAMPLE_REGISTRY}=${host}` },
    /** Pushes to `<repository>:<tag>`, unless an earlier run did. The user may have moved the tag since then. */
    async seed(name: string, image: ImageSpec): Promise<void> {
      const path = `/v2/${name.replace(':', '/manifests/')}`;
      if (!changes.some((change) => change.path === path)) await crane.push(`${host}/${name}`, image);
    },
    close: () => proxy.close().closeAllConnections(),
  };
}

async function forward(request: IncomingMessage, response: ServerResponse, to: string, save: (change: Change) => void) {
  const { method = 'GET', url: path = '/', headers } = request;
  const body = /^(PUT|DELETE) .*\/manifests\/[^/]+$/.test(`${method} ${path}`) ? await buffer(request) : undefined;
  const sent = http.request(`http://${to}`, { method, path, headers });
  const [[answer]] = await Promise.all([
    once(sent, 'response') as Promise<[IncomingMessage]>,
    pipeline(body ? [body] : request, sent),
  ]);
  const status = answer.statusCode ?? 502;
  if (body && status < 300) save({ method, path, type: headers['content-type'] ?? '', body: body.toString() });
  await pipeline(answer, response.writeHead(status, answer.headers));
}
