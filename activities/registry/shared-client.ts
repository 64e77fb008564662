import { aborted } from '../../lib/async.ts';
import { RegistryClient } from './client.ts';
import type { RegistrySettings } from './settings.ts';

type Host = { background(task: (signal: AbortSignal) => Promise<void>): void };

const clients = new WeakMap<Host, RegistryClient>();

/** Returns the client that the process's providers share, which is closed when the workers have drained. */
export function registryClient(host: Host, settings: RegistrySettings): RegistryClient {
  const known = clients.get(host);
  if (known) return known;
  const client = new RegistryClient(settings.client);
  clients.set(host, client);
  host.background((signal) => aborted(signal).then(() => client.close()));
  return client;
}
