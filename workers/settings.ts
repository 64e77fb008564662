import { existsSync } from 'node:fs';
import { loadClientConnectConfig } from '@temporalio/envconfig';
import { MINUTE, SECOND } from '../resources/duration.ts';
import type { Environment } from '../resources/environment.ts';
import { messageOf } from '../resources/errors.ts';
import { SettingError } from './environment.ts';

export type Settings = ReturnType<typeof readSettings>;
export type TemporalSettings = Settings['temporal'];

/** The settings of the process. Controllers and providers read their own. */
export function readSettings(env: Environment) {
  const workflowBundle = env.text('STEWARD_WORKFLOW_BUNDLE');
  if (workflowBundle && !existsSync(workflowBundle)) {
    throw new SettingError('STEWARD_WORKFLOW_BUNDLE', `${workflowBundle} does not exist`);
  }
  return {
    kubeconfig: env.text('KUBECONFIG'),
    clusterId: env.text('STEWARD_CLUSTER_ID'),
    temporal: readTemporalSettings(env),
    httpAddress: env.address('STEWARD_HTTP_ADDRESS') ?? { host: '127.0.0.1', port: 8081 },
    logLevel: env.oneOf('STEWARD_LOG_LEVEL', ['debug', 'info', 'warn', 'error']) ?? 'info',
    compareInterval: env.duration('STEWARD_COMPARE_INTERVAL') ?? 2 * MINUTE,
    relistInterval: env.duration('STEWARD_RELIST_INTERVAL') ?? 30 * MINUTE,
    drainTimeout: env.duration('STEWARD_DRAIN_TIMEOUT') ?? 20 * SECOND,
    cachedWorkflows: env.count('STEWARD_CACHED_WORKFLOWS') ?? 500,
    backgroundRate: env.number('STEWARD_BACKGROUND_RATE') ?? 3,
    buildId: env.text('STEWARD_BUILD_ID'),
    workflowBundle,
  };
}

function readTemporalSettings(env: Environment) {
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
