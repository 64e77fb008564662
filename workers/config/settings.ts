import { existsSync } from 'node:fs';
import { MINUTE, SECOND } from '../../resources/duration.ts';
import type { Environment } from '../../resources/environment.ts';
import { SettingError } from '../../resources/errors.ts';
import { readTemporalSettings } from './temporal.ts';

export type Settings = ReturnType<typeof readSettings>;
export type { TemporalSettings } from './temporal.ts';

export const DEFAULT_DRAIN_TIMEOUT = 20 * SECOND;

/** The settings of the process. Controllers and providers read their own. */
export function readSettings(env: Environment) {
  const workflowBundle = env.text('STEWARD_WORKFLOW_BUNDLE');
  if (workflowBundle && !existsSync(workflowBundle)) {
    throw new SettingError('STEWARD_WORKFLOW_BUNDLE', `${workflowBundle} does not exist`);
  }
  return {
    kubeconfig: env.text('KUBECONFIG'),
    clusterId: env.text('STEWARD_CLUSTER_ID'),
    temporal: readTemporalSettings(process.env),
    httpAddress: env.address('STEWARD_HTTP_ADDRESS') ?? { host: '127.0.0.1', port: 8081 },
    logLevel: env.oneOf('STEWARD_LOG_LEVEL', ['debug', 'info', 'warn', 'error']) ?? 'info',
    compareInterval: env.duration('STEWARD_COMPARE_INTERVAL') ?? 2 * MINUTE,
    relistInterval: env.duration('STEWARD_RELIST_INTERVAL') ?? 30 * MINUTE,
    drainTimeout: env.duration('STEWARD_DRAIN_TIMEOUT') ?? DEFAULT_DRAIN_TIMEOUT,
    cachedWorkflows: env.count('STEWARD_CACHED_WORKFLOWS') ?? 250,
    backgroundRate: env.number('STEWARD_BACKGROUND_RATE') ?? 3,
    buildId: env.text('STEWARD_BUILD_ID'),
    workflowBundle,
  };
}
