import { readHelmProgram } from '../../../../activities/helm/binary.ts';
import { defineProvider, formatDuration, MINUTE, SettingError } from '../../../../index.ts';
import { helm } from '../../bundle-instance.controller.ts';
import { readStorageNamespace } from '../../storage.ts';
import { createHelmActivities } from './activities.ts';

/** Well inside the timeout of the steps that run Helm. */
const MAX_TIME_LIMIT = 30 * MINUTE;

export const helmProvider = defineProvider({
  service: helm,
  configure(env) {
    const options = {
      program: readHelmProgram(env),
      timeLimit: env.duration('STEWARD_HELM_TIMEOUT') ?? 2 * MINUTE,
      concurrency: env.count('STEWARD_HELM_CONCURRENCY') ?? 4,
      storageNamespace: readStorageNamespace(env),
    };
    if (options.timeLimit > MAX_TIME_LIMIT) {
      throw new SettingError('STEWARD_HELM_TIMEOUT', `expected at most ${formatDuration(MAX_TIME_LIMIT)}`);
    }
    return { create: (host) => createHelmActivities(host.kubernetes(), options) };
  },
});
