/**
 * Chooses the proxy for Temporal, for both the client and the worker. By default the client's gRPC library would read
 * the proxy variables, and the native worker would not.
 *
 * Only the variables that gRPC reads enable the proxy. `HTTPS_PROXY` does not: it is usually set for registries and
 * clouds, with a `NO_PROXY` that does not cover a Service's short name, such as `temporal-frontend.temporal`.
 */
import { unescape } from 'node:querystring';
import type { ConnectionOptions } from '@temporalio/client';
import type { NativeConnectionOptions } from '@temporalio/worker';
import { firstSet, isListed, isLoopback } from '../../lib/proxy.ts';
import { SettingError } from '../../resources/errors.ts';

type Proxy = NonNullable<NativeConnectionOptions['proxy']>;

const DEFAULT_PORT = '7233';

export function readTemporalProxy(address: string, variables: NodeJS.ProcessEnv): Proxy | undefined {
  const setting = firstSet(variables, ['grpc_proxy', 'https_proxy', 'http_proxy']);
  const endpoint = endpointOf(address);
  if (!setting || isListed(endpoint, firstSet(variables, ['no_grpc_proxy', 'no_proxy', 'NO_PROXY'])?.value)) {
    return undefined;
  }

  // The other two variables are meant for all programs, so a value that gRPC cannot use is not an error.
  const explicit = setting.name === 'grpc_proxy';
  if (!explicit && isLoopback(endpoint)) return undefined;
  const url = URL.parse(setting.value);
  if (url?.protocol !== 'http:') {
    if (explicit) throw new SettingError(setting.name, 'expected a URL that starts with http://');
    return undefined;
  }
  return {
    type: 'http-connect',
    targetHost: `${url.hostname}:${url.port || 80}`,
    ...(url.username && { basicAuth: { username: unescape(url.username), password: unescape(url.password) } }),
  };
}

/** The client has no option for a proxy. These are the channel arguments that gRPC derives from the variables. */
export function clientRoute(address: string, proxy?: Proxy): Pick<ConnectionOptions, 'address' | 'channelArgs'> {
  const ignoreVariables = { 'grpc.enable_http_proxy': 0 };
  if (!proxy) return { address, channelArgs: ignoreVariables };

  const { hostname, port } = endpointOf(address);
  const { targetHost, basicAuth } = proxy;
  return {
    address: targetHost,
    channelArgs: {
      ...ignoreVariables,
      'grpc.default_authority': `${hostname}:${port}`,
      'grpc.http_connect_target': `dns:${hostname}:${port}`,
      ...(basicAuth && { 'grpc.http_connect_creds': `${basicAuth.username}:${basicAuth.password}` }),
    },
  };
}

function endpointOf(address: string) {
  const [, hostname = address, port = DEFAULT_PORT] = /^(.*):(\d+)$/.exec(address) ?? [];
  return { hostname, port };
}
