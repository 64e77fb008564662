import { existsSync } from 'node:fs';
import { loadClientConnectConfig } from '@temporalio/envconfig';
import type { Environment } from '../resources/environment.ts';
import { messageOf } from '../resources/errors.ts';
import { SettingError } from './environment.ts';

export function readTemporalSettings(env: Environment) {
  for (const name of ['SERVER_CA_CERT', 'CLIENT_CERT', 'CLIENT_KEY'].map((file) => `TEMPORAL_TLS_${file}_PATH`)) {
    const file = env.text(name);
    if (file && !existsSync(file)) throw new SettingError(name, `${file} does not exist`);
  }
  // The library takes a value that it does not understand for `false`, and would connect in the clear.
  env.oneOf('TEMPORAL_TLS', ['true', 'false', '1', '0']);

  let config;
  try {
    config = loadClientConnectConfig();
  } catch (error) {
    throw new SettingError('TEMPORAL_*', messageOf(error).split('\n')[0] ?? '');
  }
  const address = config.connectionOptions.address?.trim() || '127.0.0.1:7233';
  const port = /^(?:\[[\da-f:.]+\]|[\w.-]+)(?::(\d+))?$/i.exec(address);
  if (!port || Number(port[1] ?? 0) > 65535) {
    throw new SettingError('TEMPORAL_ADDRESS', `expected host:port, got ${JSON.stringify(address)}`);
  }
  return { namespace: config.namespace?.trim() || 'default', connection: { ...config.connectionOptions, address } };
}
