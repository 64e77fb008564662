import { ComputeManagementClient } from '@azure/arm-compute';
import type { TokenCredential } from '@azure/identity';
import { isLoopback } from '../../../lib/proxy.ts';
import { noCredentials } from '../failure.ts';
import { REQUEST_TIMEOUT } from '../provider.ts';

/** Returns a function that provides the client for a subscription. */
export async function createClients(endpoint = 'https://management.azure.com') {
  const url = new URL(endpoint);
  const loopback = isLoopback(url);
  const credential = loopback ? { getToken: async () => null } : await defaultCredential();
  const clients = new Map<string, ComputeManagementClient>();

  function create(subscription: string): ComputeManagementClient {
    const client = new ComputeManagementClient(credential, subscription, {
      endpoint: url.origin,
      credentials: { scopes: [`${url.origin}/.default`] },
      allowInsecureConnection: loopback,
      // A retry inside the SDK would send a write without checking its deadline.
      retryOptions: { maxRetries: 0 },
    });
    // This policy rejects plain HTTP.
    if (loopback) client.pipeline.removePolicy({ name: 'bearerTokenAuthenticationPolicy' });
    client.pipeline.addPolicy({
      name: 'timeout',
      sendRequest: (request, next) => next(Object.assign(request, { timeout: REQUEST_TIMEOUT })),
    });
    clients.set(subscription, client);
    return client;
  }

  return (subscription: string) => clients.get(subscription) ?? create(subscription);
}

async function defaultCredential(): Promise<TokenCredential> {
  const { DefaultAzureCredential } = await import('@azure/identity');
  const chain = new DefaultAzureCredential();
  return {
    getToken: (scopes, options) =>
      chain.getToken(scopes, options).catch((error: unknown) => {
        throw noCredentials('Azure', error);
      }),
  };
}
