import { once } from 'node:events';
import http from 'node:http';
import { connect } from 'node:net';

/** An HTTP CONNECT proxy. Whatever host it is asked for, it connects to that port on loopback. */
export class ConnectProxy {
  /** `{target, credentials}` of each tunnel. */
  tunnels = [];
  #sockets = new Set();
  #server = http.createServer();

  async listen() {
    this.#server.on('connect', ({ url: target, headers }, client, head) => {
      const basic = headers['proxy-authorization']?.replace('Basic ', '');
      this.tunnels.push({ target, credentials: basic && atob(basic) });
      const upstream = connect(Number(target.split(':').at(-1)), '127.0.0.1', () => {
        client.write('HTTP/1.1 200 OK\r\n\r\n');
        upstream.write(head);
        client.pipe(upstream).pipe(client);
      });
      for (const socket of [client, upstream]) {
        this.#sockets.add(socket);
        socket.on('error', () => {}).on('close', () => (client.destroy(), upstream.destroy()));
      }
    });
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    this.host = `127.0.0.1:${this.#server.address().port}`;
    return this;
  }

  close() {
    for (const socket of this.#sockets) socket.destroy();
    this.#server.close();
  }
}
