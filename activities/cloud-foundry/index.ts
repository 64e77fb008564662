/**
 * Sets the image of a Cloud Foundry droplet, after logging in to UAA with client credentials.
 *
 * Guarantees: no error message contains the client secret or a token. After a 401, it logs in again and retries once.
 * Assumes: the UAA client has the authorities in `AUTHORITIES`, and repeating an update is harmless.
 */
import { z } from 'zod';
import { BlockedError, messageOf, RetryLaterError, StaleError } from '../../resources/errors.ts';
import type { Call } from '../call.ts';
import { createEndpoint, type CloudFoundryConfig } from './endpoint.ts';
import { commonError, describeReply, type Reply } from './reply.ts';
import { createTokenCache } from './uaa.ts';

const AUTHORITIES = 'cloud_controller.write and cloud_controller.update_build_state';

const ApiErrors = z.object({ errors: z.array(z.object({ title: z.string(), detail: z.string() })).min(1) });

export type CloudFoundryActivities = ReturnType<typeof createCloudFoundryActivities>;

export function createCloudFoundryActivities(config: CloudFoundryConfig) {
  const sendToApi = createEndpoint({ name: 'the CF API', setting: 'CF_API_HOST', url: config.apiUrl }, config);
  const sendToUaa = createEndpoint({ name: 'UAA', setting: 'UAA_ENDPOINT', url: config.uaaUrl }, config);
  const tokens = createTokenCache(sendToUaa, config);

  async function patch(path: string, body: unknown, call: Call): Promise<void> {
    for (const isLast of [false, true]) {
      const token = await tokens.get(call.signal);
      call.checkDeadline();
      const reply = await sendToApi({
        method: 'PATCH',
        path,
        headers: { authorization: `Bearer ${token.value}`, 'content-type': 'application/json' },
        body: JSON.stringify(body),
        signal: call.writeSignal,
      });
      if (reply.status === 200) return;
      // A token keeps its original authorities for hours after an operator grants more, so get a new one.
      if ([401, 403, 404].includes(reply.status)) tokens.forget(token);
      if (reply.status !== 401 || isLast) throw updateError(reply, token.secrets);
    }
  }

  return {
    /** Makes later starts of the droplet's app use `image`. */
    setDropletImage: async ({ droplet, image }: { droplet: string; image: string }, call: Call): Promise<void> => {
      try {
        await patch(dropletPath(droplet), { image }, call);
      } catch (error) {
        call.signal.throwIfAborted();
        throw error instanceof StaleError ? error : withDropletName(droplet, error);
      }
    },
  };
}

function dropletPath(guid: string): string {
  // These would name another path, however they were escaped.
  if (['', '.', '..'].includes(guid)) throw new BlockedError('DropletNotFound', 'that is not a GUID');
  return `/v3/droplets/${encodeURIComponent(guid)}`;
}

/**
 * The error for a failed droplet update. Only a specific error from the CF API blocks. A 404 is not enough: a router
 * that has lost the API's route sends one too, and so does the API (as `CF-NotFound`) under a wrong base path.
 */
function updateError(reply: Reply, secrets: string[]): Error {
  const { status } = reply;
  const errors = ApiErrors.safeParse(reply.json).data?.errors;
  const explanation = errors?.map(({ title, detail }) => `${title}: ${detail}`).join(', ');
  const message = `the CF API answered ${describeReply(reply, explanation, secrets)}`;

  if (status === 404 && errors?.some(({ title }) => title === 'CF-ResourceNotFound')) {
    // The API hides a droplet from a client that may not see it.
    return new BlockedError('DropletNotFound', `${message}; if it exists, UAA_CLIENT_NAME needs ${AUTHORITIES}`);
  }
  if (errors && (status === 400 || status === 422)) return new BlockedError('DropletRejected', message);
  if (status === 401) return new RetryLaterError(`${message}; check that UAA_ENDPOINT is the UAA of CF_API_HOST`);
  if (status === 403) return new RetryLaterError(`${message}; UAA_CLIENT_NAME needs ${AUTHORITIES}`);
  return commonError(reply, message, 'CF_API_HOST');
}

/** Creates a new error, because all the calls that shared a failed login hold the same error object. */
function withDropletName(droplet: string, error: unknown): Error {
  const message = `cannot set the image of droplet "${droplet}": ${messageOf(error)}`;
  if (error instanceof BlockedError) return new BlockedError(error.reason, message);
  if (error instanceof RetryLaterError) return new RetryLaterError(message, error.delay);
  return new Error(message);
}
