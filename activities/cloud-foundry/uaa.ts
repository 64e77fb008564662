import { readFile } from 'node:fs/promises';
import { z } from 'zod';
import { abortable } from '../../lib/async.ts';
import { SECOND } from '../../resources/duration.ts';
import { messageOf, RetryLaterError } from '../../resources/errors.ts';
import type { CloudFoundryConfig, Endpoint } from './endpoint.ts';
import { commonError, describeReply } from './reply.ts';

const RENEWAL_MARGIN = 30 * SECOND;

const Grant = z.object({ access_token: z.string().regex(/^[!-~]+$/), expires_in: z.number() });
const OAuthError = z
  .object({ error: z.string(), error_description: z.string().optional() })
  .transform(({ error, error_description }) => (error_description ? `${error}: ${error_description}` : error));

interface Token {
  value: string;
  renewAt: number;
  /** The strings to redact from messages: the token, and the client secret in every form in which it was sent. */
  secrets: string[];
}

/** Caches one token. Concurrent callers share one login, which continues even if they stop waiting for it. */
export function createTokenCache(sendToUaa: Endpoint, config: CloudFoundryConfig) {
  let current: Token | undefined;
  let login: Promise<Token> | undefined;

  return {
    async get(signal: AbortSignal): Promise<Token> {
      signal.throwIfAborted();
      if (current && Date.now() < current.renewAt) return current;

      login ??= logIn(sendToUaa, config)
        .then((token) => (current = token))
        .finally(() => (login = undefined));
      return abortable(login, signal);
    },

    /** A slow call may report a token that has already been replaced. The new token is then kept. */
    forget(token: Token): void {
      if (current === token) current = undefined;
    },
  };
}

async function logIn(sendToUaa: Endpoint, { clientName, clientSecret }: CloudFoundryConfig): Promise<Token> {
  const secret = await readSecret(clientSecret);
  const basic = btoa(`${encodeURIComponent(clientName)}:${encodeURIComponent(secret)}`);
  const secrets = [secret, encodeURIComponent(secret), basic];

  const sentAt = Date.now();
  const reply = await sendToUaa({
    method: 'POST',
    path: '/oauth/token',
    headers: {
      authorization: `Basic ${basic}`,
      'content-type': 'application/x-www-form-urlencoded',
      // A UAA in its URI encoding compatibility mode decodes the name and the secret only when told to.
      'x-cf-encoded-credentials': 'true',
    },
    body: 'grant_type=client_credentials&token_format=jwt',
  });

  if (reply.status !== 200) {
    const answer = describeReply(reply, OAuthError.safeParse(reply.json).data, secrets);
    const message = `UAA answered the login of client "${clientName}" with ${answer}`;
    if (reply.status !== 401 && reply.status !== 403) throw commonError(reply, message, 'UAA_ENDPOINT');
    const setting = 'file' in clientSecret ? 'UAA_CLIENT_SECRET_FILE' : 'UAA_CLIENT_SECRET';
    throw new RetryLaterError(`${message}; check UAA_CLIENT_NAME and ${setting}`);
  }

  const grant = Grant.safeParse(reply.json).data;
  if (!grant) throw new Error(`UAA answered the login of client "${clientName}" with no token; check UAA_ENDPOINT`);
  const lifetime = grant.expires_in * SECOND;
  return {
    value: grant.access_token,
    renewAt: sentAt + lifetime - Math.min(RENEWAL_MARGIN, lifetime / 2),
    secrets: [...secrets, grant.access_token],
  };
}

async function readSecret(source: CloudFoundryConfig['clientSecret']): Promise<string> {
  if ('value' in source) {
    if (source.value === '') throw new Error('UAA_CLIENT_SECRET is empty');
    return source.value;
  }
  const content = await readFile(source.file, 'utf8').catch((error: unknown) => {
    throw new Error(`cannot read UAA_CLIENT_SECRET_FILE: ${messageOf(error)}`);
  });
  const secret = content.replace(/[\r\n]+$/, '');
  if (secret === '') throw new Error(`UAA_CLIENT_SECRET_FILE ${source.file} is empty`);
  return secret;
}
