import { request, type Dispatcher } from 'undici';
import { SECOND } from '../../resources/duration.ts';

/** Just under the timeout of the readiness probe, which thereby serves as a ping. */
const MAX_SILENCE = 4 * SECOND;

type Options = Pick<Dispatcher.RequestOptions, 'method' | 'headers' | 'body'> & { signal: AbortSignal | undefined };

/**
 * The connections that were made with one set of TLS credentials. Over HTTP/2 that is a single one, and when a NAT or
 * a load balancer drops it without a word, every request goes the same way for up to two minutes.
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

  /** Aborted when a request has been given up on, and no other was answered in all that time. */
  get dead(): AbortSignal {
    return this.#dead.signal;
  }

  async request(url: string, options: Options): Promise<Dispatcher.ResponseData> {
    const [sentAt, replies] = [Date.now(), this.#replies];
    try {
      const response = await request(url, { ...options, ...protocolFor(options), dispatcher: this.#dispatcher });
      this.#replies++;
      return response;
    } catch (error) {
      if (options.signal?.aborted && this.#replies === replies && Date.now() - sentAt > MAX_SILENCE) {
        this.#dead.abort(new Error('the connection to the API server stopped responding'));
        this.retire();
      }
      throw error;
    }
  }

  /** Requests under way may finish, since the server may only be slow. */
  retire(): void {
    this.#dispatcher.close().catch(() => {});
  }

  destroy(): Promise<void> {
    return this.#dispatcher.destroy();
  }
}

/** Over HTTP/2 undici joins the values of a header with commas, and the API server would take two groups for one. */
function protocolFor({ headers }: Options): { allowH2?: false } {
  const repeats = Object.values(headers ?? {}).some((value) => Array.isArray(value) && value.length > 1);
  return repeats ? { allowH2: false } : {};
}
