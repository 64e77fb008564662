import { request, type Dispatcher } from 'undici';
import { SECOND } from '../../resources/duration.ts';

/** Just under the readiness probe's timeout, so that the probe also detects a dead connection. */
const MAX_SILENCE = 4 * SECOND;

type Options = Pick<Dispatcher.RequestOptions, 'method' | 'headers' | 'body'> & { signal: AbortSignal | undefined };

/**
 * The connections made with one set of TLS credentials. HTTP/2 uses a single connection. If a NAT or a load balancer
 * drops it silently, every request would hang on it for up to two minutes.
 */
export class Pool {
  readonly fingerprint: string;
  readonly #dispatcher: Dispatcher;
  readonly #dead = new AbortController();
  #replies = 0;

  constructor(dispatcher: Dispatcher, fingerprint: string) {
    this.#dispatcher = dispatcher;
    this.fingerprint = fingerprint;
  }

  /** Aborted when a request is abandoned after `MAX_SILENCE`, and no other request was answered in the meantime. */
  get dead(): AbortSignal {
    return this.#dead.signal;
  }

  async request(url: string, options: Options): Promise<Dispatcher.ResponseData> {
    const [sentAt, replies] = [Date.now(), this.#replies];
    // Over HTTP/2, undici joins a header's values with commas, and the API server would read two groups as one.
    const repeats = Object.values(options.headers ?? {}).some((value) => Array.isArray(value) && value.length > 1);
    const protocol = repeats ? { allowH2: false } : {};
    try {
      const response = await request(url, { ...options, ...protocol, dispatcher: this.#dispatcher });
      this.#replies++;
      return response;
    } catch (error) {
      if (options.signal?.aborted && this.#replies === replies && Date.now() - sentAt > MAX_SILENCE) {
        this.#dead.abort(new Error('the connection to the API server fell silent'));
        this.retire();
      }
      throw error;
    }
  }

  /** Lets running requests finish, because the server may only be slow. */
  retire(): void {
    this.#dispatcher.close().catch(() => {});
  }

  destroy(): Promise<void> {
    return this.#dispatcher.destroy();
  }
}
