import { messageOf } from '../../../resources/errors.ts';
import {
  commandToRegister,
  duplicateSearchAttributes,
  missingSearchAttributes,
  SEARCH_ATTRIBUTES,
} from '../../../workers/temporal/search-attributes.ts';
import type { TemporalSettings } from '../../../workers/config/settings.ts';
import { Temporal } from '../../../workers/temporal/client.ts';
import { failed, ok, skipped, type Verdict } from './finding.ts';
import { checkPollers } from './pollers.ts';
import { checkVersion } from './temporal-version.ts';
import { listTroubles, type Troubles } from './failing-resources.ts';
import type { Visit } from './context.ts';

export interface TemporalFindings {
  server: Verdict;
  version: Verdict[];
  attributes: Verdict[];
  pollers: Verdict[];
  /** Some worker is alive. */
  polled: boolean;
  troubles: Troubles;
}

export async function examineTemporal(visit: Visit, settings: TemporalSettings): Promise<TemporalFindings> {
  const temporal = new Temporal(settings);
  try {
    const server = await checkServer(visit, temporal);
    if (server.result !== 'ok') {
      const unseen = 'it needs Temporal';
      const none = [skipped('all', unseen)];
      return { server, version: none, attributes: none, pollers: none, polled: false, troubles: { unseen } };
    }

    const [version, attributes, pollers] = await Promise.all([
      visit.attempt(temporal.address, () => checkVersion(temporal)),
      visit.attempt(temporal.namespace, () => checkAttributes(temporal)),
      checkPollers(visit, temporal),
    ]);
    const troubles = attributes.every(({ result }) => result === 'ok')
      ? await listTroubles(visit, temporal)
      : { unseen: 'it needs the search attributes' };
    return { server, version, attributes, pollers, polled: pollers.some(({ result }) => result === 'ok'), troubles };
  } finally {
    await temporal.close();
  }
}

async function checkServer(visit: Visit, temporal: Temporal): Promise<Verdict> {
  const { address, namespace } = temporal;
  try {
    await visit.inTime(() => temporal.probe());
    return ok(address, `the namespace ${namespace} answers`);
  } catch (error) {
    const message = messageOf(error);
    const remedy = message.startsWith('the namespace')
      ? `Correct TEMPORAL_NAMESPACE, or run: temporal operator namespace create --namespace ${namespace}`
      : 'Check that Temporal runs, and TEMPORAL_ADDRESS, TEMPORAL_TLS and TEMPORAL_API_KEY.';
    return failed(address, message, remedy);
  }
}

async function checkAttributes(temporal: Temporal): Promise<Verdict> {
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
