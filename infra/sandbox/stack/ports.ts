import { randomInt } from 'node:crypto';
import { isFree } from '../../../lib/ports.ts';

/** Below the kernel's ephemeral range, so that an outgoing connection cannot take one of these ports. */
const RANGE = [20_000, 32_000] as const;

/** Hands out free loopback ports by name. A name gets its earlier port again if that is still free. */
export class Ports {
  readonly taken: Record<string, number> = {};
  readonly #earlier: Record<string, number>;

  constructor(earlier: Record<string, number> = {}) {
    this.#earlier = earlier;
  }

  async take(name: string): Promise<number> {
    let port = this.#earlier[name] ?? randomInt(...RANGE);
    while (!(await isFree(port)) || Object.values(this.taken).includes(port)) port = randomInt(...RANGE);
    return (this.taken[name] = port);
  }
}
