import type { Environment } from '../../workflows/api/index.ts';

export const GLOBAL_PULL_SECRET = 'STEWARD_GLOBAL_PULL_SECRET';

export function readServerSettings(env: Environment) {
  return {
    address: env.address('STEWARD_CATALOG_ADDRESS') ?? { host: '127.0.0.1', port: 8083 },
    certFile: env.text('STEWARD_CATALOG_TLS_CERT_FILE'),
    keyFile: env.text('STEWARD_CATALOG_TLS_KEY_FILE'),
  };
}

/** Defaults to the server's own address, unless that has a wildcard host or port 0, which no client could use. */
export function readCatalogUrl(env: Environment): string | undefined {
  const { address, certFile } = readServerSettings(env);
  const host = address.host.includes(':') ? `[${address.host}]` : address.host;
  const usable = address.port > 0 && host !== '0.0.0.0' && host !== '[::]';
  const own = usable ? `${certFile ? 'https' : 'http'}://${host}:${address.port}` : undefined;
  return env.url('STEWARD_CATALOG_URL') ?? own;
}
