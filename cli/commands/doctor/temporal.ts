/** Checks Temporal: that it answers, its version, and the search attributes. */
import { messageOf } from '../../../resources/errors.ts';
import type { TemporalSettings } from '../../../workers/config/settings.ts';
import { TemporalClient } from '../../../workers/temporal/client.ts';
import {
  commandToRegister,
  duplicateSearchAttributes,
  missingSearchAttributes,
  SEARCH_ATTRIBUTES,
} from '../../../workers/temporal/search-attributes.ts';
import type { DoctorContext } from './context.ts';
import { listFailing } from './failing-resources.ts';
import { failed, ok, skipped, warning, type CheckResult } from './finding.ts';
import { checkPollers } from './pollers.ts';

/** The first release that stores user metadata, which holds the summaries of timers. */
const OLDEST_MINOR = 25;
/** The first release that has task queue priorities switched on by default. */
const PRIORITIES_MINOR = 31;

export const NO_TEMPORAL = 'this check needs Temporal';

export async function checkTemporal(context: DoctorContext, settings: TemporalSettings) {
  const temporal = new TemporalClient(settings);
  try {
    const server = await checkServer(context, temporal);
    if (server.result !== 'ok') {
      const none = [skipped('all', NO_TEMPORAL)];
      return { server, version: none, attributes: none, pollers: none, failing: { unavailable: NO_TEMPORAL } };
    }

    const [version, attributes, pollers] = await Promise.all([
      context.attempt(temporal.address, () => checkVersion(temporal)),
      context.attempt(temporal.namespace, () => checkAttributes(temporal)),
      checkPollers(context, temporal),
    ]);
    const failing = attributes.every(({ result }) => result === 'ok')
      ? await listFailing(context, temporal)
      : { unavailable: 'this check needs the search attributes' };
    return { server, version, attributes, pollers, failing };
  } finally {
    await temporal.close();
  }
}

async function checkServer(context: DoctorContext, temporal: TemporalClient): Promise<CheckResult> {
  const { address, namespace } = temporal;
  try {
    await context.inTime(() => temporal.probe());
    return ok(address, `the namespace ${namespace} answers`);
  } catch (error) {
    const message = messageOf(error);
    const remedy = message.startsWith('the namespace')
      ? `Correct TEMPORAL_NAMESPACE, or run: temporal operator namespace create --namespace ${namespace}`
      : 'Check that Temporal is running, and check TEMPORAL_ADDRESS, TEMPORAL_TLS and TEMPORAL_API_KEY.';
    return failed(address, message, remedy);
  }
}

async function checkAttributes(temporal: TemporalClient): Promise<CheckResult> {
  const { namespace } = temporal;
  const missing = await missingSearchAttributes(temporal);
  if (missing.length > 0) {
    const register = commandToRegister(namespace, missing);
    const remedy = `Start the dispatcher, which registers them if it has permission, or run: ${register}`;
    return failed(namespace, `missing, or not of type Keyword: ${missing.join(', ')}`, remedy);
  }

  const duplicates = await duplicateSearchAttributes(temporal);
  if (duplicates.length === 0) return ok(namespace, `${SEARCH_ATTRIBUTES.join(' and ')} can be searched`);
  const remove = `temporal operator search-attribute remove --namespace ${namespace} --name <name>`;
  const remedy = `Lists may miss resources. Stop Steward, repeat "${remove}" until the attribute is gone, and start Steward.`;
  return failed(namespace, `registered more than once: ${duplicates.join(', ')}`, remedy);
}

async function checkVersion(temporal: TemporalClient): Promise<CheckResult> {
  const { serverVersion } = await temporal.call(({ workflowService }) => workflowService.getSystemInfo({}));
  return evaluateVersion(temporal.address, serverVersion);
}

export function evaluateVersion(address: string, version: string): CheckResult {
  const [, major, minor] = (/^v?(\d+)\.(\d+)/.exec(version) ?? []).map(Number);
  if (!major || minor === undefined) return skipped(address, 'the server does not report its version');
  // A build such as 1.31.0-150.0 comes before 1.31.0, and lacks its defaults.
  const released = /^v?\d+\.\d+\.0-/.test(version) ? minor - 1 : minor;
  const isBefore = (wanted: number) => major === 1 && released < wanted;
  const upgrade = `Upgrade Temporal to 1.${PRIORITIES_MINOR} or later`;

  if (isBefore(OLDEST_MINOR)) {
    return failed(address, `Temporal ${version}, and Steward needs at least 1.${OLDEST_MINOR}`, `${upgrade}.`);
  }
  if (isBefore(PRIORITIES_MINOR)) {
    const message = `Temporal ${version} ignores priorities by default, so new changes may wait behind retries`;
    return warning(address, message, `${upgrade}, or enable matching.useNewMatcher if the server has that setting.`);
  }
  return ok(address, `Temporal ${version}`);
}
