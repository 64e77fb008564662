/**
 * HTTP to catalog servers.
 *
 * Guarantees: a body ends without an error only if it is whole. The certificate files are read for each request, so a
 * rotation applies at once. It follows no redirect, and uses no proxy, because catalogs are served inside the cluster.
 * Assumes: the caller reads or discards every reply's body.
 */
import { readFile } from 'node:fs/promises';
import { createSecureContext, getCACertificates } from 'node:tls';
import { Agent, request } from 'undici';
import { codeOf, formatDuration, SECOND } from '../../../../index.ts';
import { abortable } from '../../../../lib/async.ts';
import { ReadError } from './read-error.ts';
import { CA_FILE } from '../settings.ts';

export interface Reply {
  status: number;
  /** The request headers that ask whether the content has changed since this reply. Empty if the server cannot tell. */
  validators: Record<string, string>;
  body: AsyncIterable<Buffer>;
  discard(this: void): void;
}

export interface HttpOptions {
  /** Files of certificates to trust, besides Node's own. They need not be roots. */
  trust?: readonly string[];
  /** How many milliseconds a connection may stay silent. Default: 30 seconds. */
  stallTimeout?: number | undefined;
}

export class CatalogHttp {
  readonly #trust: readonly string[];
  readonly #stallTimeout: number;
  readonly #plain: Agent;
  #secure: { trusted: string; agent: Agent } | undefined;

  constructor({ trust = [], stallTimeout = 30 * SECOND }: HttpOptions = {}) {
    this.#trust = trust;
    this.#stallTimeout = stallTimeout;
    this.#plain = this.#newAgent();
  }

  async get(address: string, sent: Record<string, string>, signal: AbortSignal): Promise<Reply> {
    const url = URL.parse(address);
    if (!url || !/^https?:$/.test(url.protocol)) throw new ReadError(`${address} is not an HTTP or HTTPS URL`);
    const dispatcher = url.protocol === 'https:' ? await this.#secureAgent() : this.#plain;
    const fail = (error: unknown): never => {
      signal.throwIfAborted();
      throw this.#explain(url, error);
    };

    const options = { headers: { 'user-agent': 'kube-steward', ...sent }, signal, dispatcher };
    // undici reacts to the signal only once it is connected.
    const { statusCode, headers, body } = await abortable(request(url, options), signal).catch(fail);
    // A body that fails before it is read must not crash the process.
    body.on('error', () => {});
    const discard = () => void body.dump().catch(() => {});
    if (
      statusCode === 200 &&
      !['content-length', 'transfer-encoding', 'content-encoding'].some((key) => headers[key])
    ) {
      discard();
      throw new ReadError(`${url.host} does not mark the end of its reply, so a part could pass for the whole`);
    }

    async function* chunks(): AsyncGenerator<Buffer> {
      try {
        yield* body;
      } catch (error) {
        fail(error);
      }
    }
    const { etag, 'last-modified': modified } = headers;
    const validators = {
      ...(typeof etag === 'string' && { 'if-none-match': etag }),
      ...(typeof modified === 'string' && { 'if-modified-since': modified }),
    };
    return { status: statusCode, validators, body: chunks(), discard };
  }

  async close(): Promise<void> {
    await Promise.all([this.#plain.destroy(), this.#secure?.agent.destroy()]);
  }

  async #secureAgent(): Promise<Agent> {
    const certificates = await Promise.all(this.#trust.map(readCertificates));
    const trusted = certificates.join('\n');
    if (this.#secure?.trusted !== trusted) {
      void this.#secure?.agent.close().catch(() => {});
      const ca = [...getCACertificates(), ...certificates];
      const secureContext = createSecureContext({ ca, allowPartialTrustChain: true });
      this.#secure = { trusted, agent: this.#newAgent({ secureContext }) };
    }
    return this.#secure.agent;
  }

  #newAgent(tls: object = {}): Agent {
    const timeout = this.#stallTimeout;
    return new Agent({ connect: { ...tls, timeout }, headersTimeout: timeout, bodyTimeout: timeout, allowH2: false });
  }

  /** Uses only the error's code, because Node's messages contain addresses and ports that vary by attempt. */
  #explain({ host }: URL, error: unknown): ReadError {
    const code = codeOf(error) ?? 'unknown error';
    if (/^UND_ERR_\w+_TIMEOUT$/.test(code)) {
      return new ReadError(`${host} sent nothing for ${formatDuration(this.#stallTimeout)}`, 'timeout');
    }
    if (code === 'ERR_TLS_CERT_ALTNAME_INVALID') return new ReadError(`${host} has a TLS certificate for another name`);
    if (/CERT|^UNABLE_TO_/.test(code)) {
      return new ReadError(`${host} has a TLS certificate that is not trusted (${code}); put its CA in ${CA_FILE}`);
    }
    if (/^(ECONNRESET|EPIPE|UND_ERR_(SOCKET|RES_CONTENT_LENGTH_MISMATCH))$/.test(code)) {
      return new ReadError(`${host} closed the connection before the end of its reply`, 'unreachable');
    }
    return new ReadError(`${host} cannot be reached (${code})`, 'unreachable');
  }
}

async function readCertificates(file: string): Promise<string> {
  const text = await readFile(file, 'utf8').catch((error: unknown) => {
    throw new ReadError(`the certificates in ${file} cannot be read (${codeOf(error)})`);
  });
  if (!text.includes('-----BEGIN ')) throw new ReadError(`${file} holds no certificate in PEM form`);
  return text;
}
