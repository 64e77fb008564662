import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { KubeConfig } from '@kubernetes/client-node';
import { KubernetesClient } from '../../activities/kubernetes/client.ts';
import { Connection } from '../../activities/kubernetes/connection.ts';

/** A reverse proxy in front of the API server, which answers chosen requests by itself. `api` goes through it. */
export class Gateway {
  /** The path and query of each request. */
  requests = [];
  #rules = [];
  #server;

  async listen(world) {
    const { server, config } = world.api.connection;
    const ca = readFileSync(config.getCurrentCluster().caFile);
    this.#server = http.createServer((request, response) => {
      const { method, url, headers } = request;
      this.requests.push(url);
      const rule = this.#rules.find((one) => one.match.test(url) && one.times-- > 0);
      if (rule) return void response.writeHead(rule.status, rule.headers).end(rule.body);
      const forwarded = https.request(server + url, { method, headers, ca, agent: false }, (reply) => {
        response.writeHead(reply.statusCode, reply.headers).flushHeaders();
        reply.on('error', () => response.destroy()).pipe(response);
      });
      request.pipe(forwarded.on('error', () => response.destroy()));
      response.on('close', () => forwarded.destroy());
    });
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');

    const own = new KubeConfig();
    const cluster = { name: 'gateway', server: `http://127.0.0.1:${this.#server.address().port}`, skipTLSVerify: true };
    own.loadFromClusterAndUser(cluster, config.getCurrentUser());
    this.api = new KubernetesClient(new Connection(() => own));
    return this;
  }

  answer(match, { status, headers, body = '', times = Infinity }) {
    this.#rules.push({ match, status, headers, body, times });
  }

  restore() {
    this.#rules = [];
  }

  /** Ends the watches. */
  hangUp() {
    this.#server.closeAllConnections();
  }

  async close() {
    await this.api.connection.close();
    this.#server.close().closeAllConnections();
  }
}
