import { once } from 'node:events';
import { connect, createServer } from 'node:net';

/** A TCP relay to a loopback port, which a test can cut, silence and restore. */
export class Relay {
  connections = 0;
  /** How often it has refused a connection, or swallowed what came through one. */
  strikes = 0;
  #sockets = new Set();
  #silenced = new Set();
  #state = 'open';
  #server;

  async listen(target) {
    this.#server = createServer({ noDelay: true }, (client) => {
      if (this.#state === 'cut') return (this.strikes++, client.destroy());
      this.connections++;
      const upstream = connect({ port: target, host: '127.0.0.1', noDelay: true });
      for (const [from, to] of [
        [client, upstream],
        [upstream, client],
      ]) {
        this.#sockets.add(from);
        from.pipe(to);
        from.on('error', () => {});
        from.on('close', () => (this.#sockets.delete(from), this.#silenced.delete(from) || to.destroy()));
      }
      if (this.#state === 'hanging') this.stall();
    });
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    this.address = `127.0.0.1:${this.#server.address().port}`;
    return this;
  }

  cut() {
    this.#state = 'cut';
    for (const socket of this.#sockets) socket.destroy();
  }

  /** The open connections carry nothing more, and neither end is told. New ones work. */
  stall() {
    for (const socket of this.#sockets.difference(this.#silenced)) {
      this.#silenced.add(socket);
      socket.unpipe();
      socket.on('data', () => this.strikes++).resume();
    }
  }

  /** As `stall`, for new connections too. */
  hang() {
    this.#state = 'hanging';
    this.stall();
  }

  restore() {
    this.#state = 'open';
    for (const socket of this.#silenced) socket.destroy();
  }

  close() {
    this.cut();
    this.#server.close();
  }
}
