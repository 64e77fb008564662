import { formatDuration, MINUTE } from '../../resources/duration.ts';
import type { Environment } from '../../resources/environment.ts';
import { SettingError } from '../../resources/errors.ts';
import { readHelmProgram } from '../helm/binary.ts';
import type { HelmConfig } from '../helm/helm.ts';

/** This must stay well below the timeout of the steps that run Helm. */
const MAX_TIME_LIMIT = 30 * MINUTE;

export interface HelmSettings extends HelmConfig {
  /** How many installs, upgrades and rollbacks may run at once. */
  concurrency: number;
}

export function readHelmSettings(env: Environment): HelmSettings {
  const timeLimit = env.duration('STEWARD_HELM_TIMEOUT') ?? 2 * MINUTE;
  if (timeLimit > MAX_TIME_LIMIT) {
    throw new SettingError('STEWARD_HELM_TIMEOUT', `expected at most ${formatDuration(MAX_TIME_LIMIT)}`);
  }
  return { program: readHelmProgram(env), timeLimit, concurrency: env.count('STEWARD_HELM_CONCURRENCY') ?? 4 };
}
