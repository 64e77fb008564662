import { z } from 'zod';
import { tryParseJson } from '../../lib/json.ts';
import { SECOND } from '../../resources/duration.ts';
import { parseChallenge, type Challenge } from './challenge.ts';
import type { Credential } from './credentials.ts';
import { PullError } from './errors.ts';
import type { Repository } from './reference.ts';
import { readMetadata, responseError } from './responses.ts';
import type { Request, Response, Transport } from './transport.ts';

interface Grant {
  authorization: string;
  expiresAt: number;
}

/** The last successful login. */
interface Login extends Grant {
  challenge: Challenge;
  credential: Credential | undefined;
}

const Token = z.object({
  token: z.string().nullish(),
  access_token: z.string().nullish(),
  expires_in: z.number().positive().catch(60),
});

const isDenied = ({ status }: Response) => status === 401 || status === 403;

/** Authenticated reads of one repository. After the first login, each read is one request to the registry. */
export class Session {
  readonly #transport: Transport;
  readonly #repository: Repository;
  readonly #credentials: readonly Credential[];
  readonly #skipTlsVerify: boolean;
  #login: Login | undefined;

  constructor(transport: Transport, repository: Repository, credentials: Credential[], skipTlsVerify: boolean) {
    this.#transport = transport;
    this.#repository = repository;
    this.#credentials = credentials;
    this.#skipTlsVerify = skipTlsVerify;
  }

  /** `path` is below the repository, such as `manifests/latest`. Throws if no credential is accepted. */
  async read(method: 'GET' | 'HEAD', path: string, accept: string, signal: AbortSignal): Promise<Response> {
    const { registry, path: repository } = this.#repository;
    const send = (grant: Grant | undefined) =>
      this.#transport.sendToRegistry(registry, `/v2/${repository}/${path}`, {
        method,
        headers: { accept, ...(grant && { authorization: grant.authorization }) },
        skipTlsVerify: this.#skipTlsVerify,
        signal,
      });

    let response = await send(await this.#currentGrant(signal));
    // Ignore a challenge from the target of a redirect, because answering it would send the credentials there.
    if (!isDenied(response) || response.crossOrigin) return response;

    const challenge = parseChallenge(response.headers['www-authenticate']) ?? this.#login?.challenge;
    this.#login = undefined;
    for (const credential of this.#credentials.length > 0 ? this.#credentials : [undefined]) {
      response.discard();
      const grant = challenge && (await this.#authorize(challenge, credential, signal));
      if (!grant) continue;
      response = await send(grant);
      if (isDenied(response) && !response.crossOrigin) continue;
      this.#login = { ...grant, challenge, credential };
      return response;
    }
    const hint = this.#credentials.length > 0 ? 'the pull secret was refused' : 'no pull secret has an entry for it';
    throw responseError(response, repository, hint);
  }

  async #currentGrant(signal: AbortSignal): Promise<Grant | undefined> {
    const login = this.#login;
    if (!login || Date.now() < login.expiresAt) return login;
    // If the renewal fails, the next read asks the registry again: its token service may have moved.
    this.#login = undefined;
    const grant = await this.#authorize(login.challenge, login.credential, signal);
    this.#login = grant && { ...login, ...grant };
    return grant;
  }

  /** Returns undefined if this credential does not satisfy the challenge. */
  async #authorize(
    challenge: Challenge,
    credential: Credential | undefined,
    signal: AbortSignal,
  ): Promise<Grant | undefined> {
    if (challenge.scheme === 'basic') return credential && { authorization: basic(credential), expiresAt: Infinity };

    const askedAt = Date.now();
    const { url, ...call } = tokenRequest(challenge, this.#repository, credential);
    const response = await this.#transport.send(url, { ...call, skipTlsVerify: this.#skipTlsVerify, signal });
    // OAuth reports a bad refresh token with a 400.
    if (isDenied(response) || response.status === 400) {
      response.discard();
      return undefined;
    }
    if (response.status !== 200) throw responseError(response, 'a token');

    const { data } = Token.safeParse(tryParseJson(String(await readMetadata(response.body, 'the token'))));
    const token = data?.token || data?.access_token;
    if (!data || !token) throw new PullError(`the token service at ${url.hostname} sent no token`);
    return { authorization: `Bearer ${token}`, expiresAt: askedAt + data.expires_in * 0.9 * SECOND };
  }
}

function tokenRequest(
  { realm, service, scope }: Extract<Challenge, { scheme: 'bearer' }>,
  { registry, path }: Repository,
  credential: Credential | undefined,
): Pick<Request, 'method' | 'headers' | 'body'> & { url: URL } {
  const url = URL.parse(realm);
  if (!url) throw new PullError(`${registry} names a token service that is not a URL`);
  const parameters = { ...(service && { service }), scope: scope ?? `repository:${path}:pull` };

  if (credential?.identityToken) {
    const grant = { grant_type: 'refresh_token', refresh_token: credential.identityToken, client_id: 'kube-steward' };
    const body = new URLSearchParams({ ...parameters, ...grant }).toString();
    return { url, method: 'POST', headers: { 'content-type': 'application/x-www-form-urlencoded' }, body };
  }
  for (const [name, value] of Object.entries(parameters)) url.searchParams.set(name, value);
  return { url, method: 'GET', headers: credential ? { authorization: basic(credential) } : {} };
}

function basic({ username, password }: Credential): string {
  return `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;
}
