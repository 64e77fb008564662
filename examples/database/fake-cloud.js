// A stand-in for the cloud's API. Run this file to serve it on port 8054.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';

/** Each change takes `delay` milliseconds to complete. */
export async function startCloud({ port = 0, delay }) {
  const instances = [];

  function answer(method, { pathname, searchParams }, body) {
    const [, collection, id] = pathname.split('/');
    const readyAt = Date.now() + delay;
    if (method === 'POST') {
      const created = { ...body, collection, id: `${body.name}-${instances.length + 1}`, readyAt };
      instances.push(created);
      return created;
    }
    if (!id) return instances.filter((one) => one.collection === collection && one.tag === searchParams.get('tag'));

    const instance = instances.find((one) => one.id === id);
    if (method === 'DELETE') return Object.assign(instance, { deleted: true });
    if (!instance || instance.deleted) return undefined;
    if (method === 'PATCH') Object.assign(instance, body, body.sizeGb && { readyAt });
    const state = Date.now() < instance.readyAt ? 'pending' : 'available';
    return { ...instance, state, host: `${id}.sql.example.com`, password: undefined };
  }

  async function serve(request, response) {
    const body = await text(request);
    const reply = answer(request.method, new URL(request.url, 'http://cloud'), body && JSON.parse(body));
    response.writeHead(reply ? 200 : 404).end(JSON.stringify(reply));
  }

  const server = createServer((request, response) => void serve(request, response));
  await once(server.listen(port, '127.0.0.1'), 'listening');
  return { instances, server, url: `http://127.0.0.1:${server.address().port}` };
}

if (import.meta.main) console.log(`CLOUD_API=${(await startCloud({ port: 8054, delay: 15_000 })).url}`);
