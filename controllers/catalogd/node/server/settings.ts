import { SECOND, SettingError, type Environment } from '../../../../index.ts';
import { readServerSettings } from '../../settings.ts';
import type { CatalogServerOptions } from './server.ts';

export const TLS_SETTINGS = 'STEWARD_CATALOG_TLS_CERT_FILE, STEWARD_CATALOG_TLS_KEY_FILE';
export const FILL_TIMEOUT = 'STEWARD_CATALOG_FILL_TIMEOUT';

export interface ServingSettings {
  listener: Pick<CatalogServerOptions, 'host' | 'port' | 'tls'>;
  fillTimeout: number;
}

export function readServingSettings(env: Environment): ServingSettings {
  // Two replicas that wait this long in turn still finish within the five minutes of `helm upgrade --wait`.
  return { listener: readListener(env), fillTimeout: env.duration(FILL_TIMEOUT) ?? 90 * SECOND };
}

function readListener(env: Environment): ServingSettings['listener'] {
  const { address, certFile, keyFile } = readServerSettings(env);
  if (certFile && keyFile) return { ...address, tls: { certFile, keyFile } };
  if (certFile || keyFile) throw new SettingError(TLS_SETTINGS, 'set both, or neither');
  return address;
}
