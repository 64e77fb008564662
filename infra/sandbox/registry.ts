/** The sandbox's one registry. crane forgets manifests when it stops, so a front notes each one and sends it again. */
import { once } from 'node:events';
import http, { type IncomingMessage, type ServerResponse } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { readJson, writeJson } from '../../lib/json-file.ts';
import type { ImageSpec } from './images.ts';
import { startRegistry } from './stack/registry.ts';
import type { Site } from './stack/site.ts';

/** What the examples call it, since they cannot know its port. Steward finds it as this name's mirror. */
const EXAMPLE_REGISTRY = 'registry.example';

export type SandboxRegistry = Awaited<ReturnType<typeof startSandboxRegistry>>;

/** A request that changed a manifest or a tag. */
interface Change {
  method: string;
  path: string;
  type: string;
  body: string;
}

export async function startSandboxRegistry(site: Site, signal?: AbortSignal) {
  const { host: behind, crane } = await startRegistry(site, { name: 'crane', signal });
  const file = site.path('manifests.json');
  const changes = readJson<Change[]>(file) ?? [];
  for (const { method, path, type, body } of changes) {
    const response = await fetch(`http://${behind}${path}`, { method, body, headers: { 'content-type': type } });
    if (!response.ok) throw new Error(`the registry refused ${path} from ${file}: ${await response.text()}`);
  }

  const note = (change: Change) => {
    changes.push(change);
    writeJson(file, changes);
  };
  const front = http.createServer((request, response) => {
    forward(request, response, behind, note).catch(() => response.destroy());
  });
  const port = await site.ports.take('registry');
  await once(front.listen(port, '127.0.0.1'), 'listening');
  const host = `127.0.0.1:${port}`;

  return {
    /** Where to push. */
    host,
    /** Steward's settings for it. */
    env: { STEWARD_REGISTRY_MIRRORS: `${EXAMPLE_REGISTRY}=${host}` },
    /** Pushes to `<repository>:<tag>`, unless an earlier run has: the tag is the user's to move from then on. */
    async seed(name: string, image: ImageSpec): Promise<void> {
      const path = `/v2/${name.replace(':', '/manifests/')}`;
      if (!changes.some((change) => change.path === path)) await crane.push(`${host}/${name}`, image);
    },
    close: () => front.close().closeAllConnections(),
  };
}

async function forward(request: IncomingMessage, response: ServerResponse, to: string, note: (change: Change) => void) {
  const { method = 'GET', url: path = '/', headers } = request;
  const body = /^(PUT|DELETE) .*\/manifests\/[^/]+$/.test(`${method} ${path}`) ? await buffer(request) : undefined;
  const sent = http.request(`http://${to}`, { method, path, headers });
  const [[answer]] = await Promise.all([
    once(sent, 'response') as Promise<[IncomingMessage]>,
    pipeline(body ? [body] : request, sent),
  ]);
  const status = answer.statusCode ?? 502;
  if (body && status < 300) note({ method, path, type: headers['content-type'] ?? '', body: body.toString() });
  await pipeline(answer, response.writeHead(status, answer.headers));
}
