/** Catalog documents, and small servers that answer like upstream's catalogd. */
import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { gzipSync } from 'node:zlib';

export const bundle = (name, version, ...properties) => ({
  schema: 'olm.bundle',
  package: name,
  name: `${name}.v${version}`,
  image: `registry.example/${name}:${version}`,
  properties: [{ type: 'olm.package', value: { packageName: name, version } }, ...properties],
});

/** An entry is a version, or a version with its edges. */
export const channel = (name, channelName, ...entries) => ({
  schema: 'olm.channel',
  package: name,
  name: channelName,
  entries: entries.map((entry) => {
    const [version, { replaces, skips, skipRange } = {}] = [entry].flat();
    const named = (other) => `${name}.v${other}`;
    return { name: named(version), replaces: replaces && named(replaces), skips: skips?.map(named), skipRange };
  }),
});

/** Each key is `package`, `channel <name>` or `bundle <name>`, and its value is the message. */
export const deprecations = (name, messages) => ({
  schema: 'olm.deprecations',
  package: name,
  entries: Object.entries(messages).map(([key, message]) => {
    const [schema, target] = key.split(' ');
    return { reference: { schema: `olm.${schema}`, name: target }, message };
  }),
});

export const jsonLines = (documents) => documents.map((document) => `${JSON.stringify(document)}\n`).join('');

const started = [];
afterAll(() => started.forEach((server) => server.close().closeAllConnections()));

export async function listen(handler, tls) {
  const server = tls ? https.createServer(tls, handler) : http.createServer(handler);
  started.push(server);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { server, url: `${tls ? 'https' : 'http'}://127.0.0.1:${server.address().port}` };
}

/**
 * A handler for one catalog under any path. `state.documents` and `state.modified` may be changed, and `state.answers`
 * records each endpoint with its status.
 */
export function catalogd(documents, { metas = false, modified = 'Mon, 01 Jan 2024 00:00:00 GMT' } = {}) {
  const state = { documents, modified, answers: [] };
  function handler(request, response) {
    const { pathname, searchParams } = new URL(request.url, 'http://localhost');
    const endpoint = pathname.split('/api/v1/').at(-1);
    const answer = (status, body, headers) => {
      state.answers.push(`${endpoint} ${status}`);
      response.writeHead(status, { ...(state.modified && { 'last-modified': state.modified }), ...headers }).end(body);
    };
    if (endpoint !== 'all' && !(endpoint === 'metas' && metas)) return answer(404, '404 page not found\n');
    if (state.modified && request.headers['if-modified-since'] === state.modified) return answer(304);
    const found = state.documents.filter((one) => [...searchParams].every(([key, value]) => one[key] === value));
    if (!request.headers['accept-encoding']?.includes('gzip')) return answer(200, jsonLines(found));
    return answer(200, gzipSync(jsonLines(found)), { 'content-encoding': 'gzip' });
  }
  return { state, handler };
}
