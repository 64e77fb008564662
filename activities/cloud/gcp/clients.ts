import type { v1 } from '@google-cloud/compute';
import { gcpMetadata, GoogleAuth, OAuth2Client, type AuthClient } from 'google-auth-library';
import { isLoopback } from '../../../lib/proxy.ts';
import { noCredentials } from '../failure.ts';
import { narrowModel } from './model.ts';

type ClientOptions = ConstructorParameters<typeof v1.InstanceGroupManagersClient>[0];
export type Clients = Awaited<ReturnType<typeof createClients>>;

const SIMULATOR_CREDENTIALS = { access_token: 'placeholder' };

/** The services of the clients below. */
const SERVICES = [
  'InstanceGroupManagers',
  'RegionInstanceGroupManagers',
  'ZoneOperations',
  'RegionOperations',
  'GlobalOperations',
];

export async function createClients(endpoint = 'https://compute.googleapis.com') {
  const url = new URL(endpoint);
  // Find the credentials first. A client that fails to find them stays broken and leaves a rejection unhandled.
  const auth = isLoopback(url) ? new OAuth2Client({ credentials: SIMULATOR_CREDENTIALS }) : await defaultAuth();
  // The generated clients decode most error replies themselves, and drop Retry-After with the other headers.
  auth.transporter.interceptors.request.add({
    resolved: async (request) => Object.assign(request, { validateStatus: (status: number) => status < 300 }),
  });
  const protocol = url.protocol.slice(0, -1);
  const port = Number(url.port) || (protocol === 'http' ? 80 : 443);

  const create = <C>(Client: new (options: ClientOptions) => C) =>
    new Client({ authClient: auth, apiEndpoint: url.hostname, port, protocol, fallback: true });

  narrowModel(SERVICES);
  // The package's index loads hundreds of clients at once, which would delay every heartbeat for seconds.
  const zonal = await import('@google-cloud/compute/build/src/v1/instance_group_managers_client.js');
  const regional = await import('@google-cloud/compute/build/src/v1/region_instance_group_managers_client.js');
  const zone = await import('@google-cloud/compute/build/src/v1/zone_operations_client.js');
  const region = await import('@google-cloud/compute/build/src/v1/region_operations_client.js');
  const global = await import('@google-cloud/compute/build/src/v1/global_operations_client.js');
  return {
    auth,
    /** The URL that resource paths are relative to. */
    root: `${url.origin}/compute/v1/`,
    zonalGroups: create(zonal.InstanceGroupManagersClient),
    regionalGroups: create(regional.RegionInstanceGroupManagersClient),
    zoneOperations: create(zone.ZoneOperationsClient),
    regionOperations: create(region.RegionOperationsClient),
    globalOperations: create(global.GlobalOperationsClient),
  };
}

async function defaultAuth(): Promise<AuthClient> {
  try {
    // Every request names its project. Without `projectId` the library looks one up, which may need a permission.
    return await new GoogleAuth({ projectId: '-', scopes: 'https://www.googleapis.com/auth/compute' }).getClient();
  } catch (error) {
    // A pod's metadata server may come up after the pod.
    gcpMetadata.resetIsAvailableCache();
    throw noCredentials('GCP', error);
  }
}
