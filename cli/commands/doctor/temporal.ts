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
import { listFailingResources, type FailingResources } from './failing-resources.ts';
import { failed, ok, skipped, type CheckResult } from './finding.ts';
import { checkPollers } from './pollers.ts';
import { checkVersion } from './temporal-version.ts';

export interface TemporalFindings {
  server: CheckResult;
  version: CheckResult[];
  attributes: CheckResult[];
  pollers: CheckResult[];
  /** Some worker is alive. */
  polled: boolean;
  failing: FailingResources;
}

export async function checkTemporal(context: DoctorContext, settings: TemporalSettings): Promise<TemporalFindings> {
  const temporal = new TemporalClient(settings);
  try {
    const server = await checkServer(context, temporal);
    if (server.result !== 'ok') {
      const unseen = 'it needs Temporal';
      const none = [skipped('all', unseen)];
      return { server, version: none, attributes: none, pollers: none, polled: false, failing: { unseen } };
    }

    const [version, attributes, pollers] = await Promise.all([
      context.attempt(temporal.address, () => checkVersion(temporal)),
      context.attempt(temporal.namespace, () => checkAttributes(temporal)),
      checkPollers(context, temporal),
    ]);
    const failing = attributes.every(({ result }) => result === 'ok')
      ? await listFailingResources(context, temporal)
      : { unseen: 'it needs the search attributes' };
    return { server, version, attributes, pollers, polled: pollers.some(({ result }) => result === 'ok'), failing };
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
      : 'Check that Temporal runs, and TEMPORAL_ADDRESS, TEMPORAL_TLS and TEMPORAL_API_KEY.';
    return failed(address, message, remedy);
  }
}

async function checkAttributes(temporal: TemporalClient): Promise<CheckResult> {
  const { namespace } = temporal;
  const missing = await missingSearchAttributes(temporal);
  if (missing.length > 0) {
    const remedy = `Start the dispatcher, which registers them where it may, or run: ${commandToRegister(namespace, missing)}`;
    return failed(namespace, `missing, or not of type Keyword: ${missing.join(', ')}`, remedy);
  }

  const duplicates = await duplicateSearchAttributes(temporal);
  if (duplicates.length === 0) return ok(namespace, `${SEARCH_ATTRIBUTES.join(' and ')} can be searched`);
  const remove = `temporal operator search-attribute remove --namespace ${namespace} --name <name>`;
  const remedy = `Lists may miss resources. Stop Steward, repeat "${remove}" until the attribute is gone, and start Steward.`;
  return failed(namespace, `registered more than once: ${duplicates.join(', ')}`, remedy);
}
