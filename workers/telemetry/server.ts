import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { Address } from '../../resources/environment.ts';
import { messageOf, SettingError } from '../../resources/errors.ts';
import type { Health } from './health.ts';
import type { Metrics } from './metrics.ts';

/** Serves `/healthz`, `/readyz` and `/metrics`. */
export async function serveTelemetry({ host, port }: Address, health: Health, { registry }: Metrics): Promise<Server> {
  async function answer(path: string | undefined): Promise<[status: number, body: string, type?: string]> {
    switch (path) {
      // Liveness ignores outages, because a restart would not bring Temporal or the API server back.
      case '/healthz':
        return [200, 'ok\n'];
      case '/readyz': {
        const problems = health.problems();
        return problems.length === 0 ? [200, 'ok\n'] : [503, `${problems.join('\n')}\n`];
      }
      case '/metrics':
        return [200, await registry.metrics(), registry.contentType];
      default:
        return [404, 'not found\n'];
    }
  }

  const server = createServer((request, response) => {
    answer(request.url?.split('?')[0]).then(
      ([status, body, type = 'text/plain; charset=utf-8']) =>
        response.writeHead(status, { 'content-type': type }).end(body),
      (error) => response.writeHead(500).end(messageOf(error)),
    );
  });
  try {
    await once(server.listen(port, host), 'listening');
  } catch (error) {
    throw new SettingError('STEWARD_HTTP_ADDRESS', messageOf(error));
  }
  return server;
}
