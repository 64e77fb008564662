/** Reads the deployment record, and checks that the running workers agree with it. */
import { messageOf } from '../../../resources/errors.ts';
import type { TemporalSettings } from '../../../workers/config/settings.ts';
import { fingerprintIn } from '../../../workers/runtime/identity.ts';
import { MAX_POLLER_SILENCE, TemporalClient, type Poller } from '../../../workers/temporal/client.ts';
import { readDeploymentRecord, type DeploymentRecord } from '../../../workers/temporal/deployment.ts';
import type { DoctorContext } from './context.ts';
import { firstOf, ok, skipped, warning, type CheckResult } from './finding.ts';

const FALLBACK = "so the flags and this shell's settings decide what is checked";

export async function findDeployment(
  context: DoctorContext,
  settings: TemporalSettings,
): Promise<{ record?: DeploymentRecord; finding: CheckResult }> {
  const { name } = context.program;
  const temporal = new TemporalClient(settings);
  try {
    const read = () =>
      Promise.all([
        temporal.callWithBackoff((client) => readDeploymentRecord(client, name)),
        temporal.pollers(name, 'workflow'),
      ]);
    const [record, pollers] = await context.inTime(read);
    if (!record) return { finding: skipped(name, `no dispatcher has published a record, ${FALLBACK}`) };
    return { record, finding: evaluateDeployment(name, record, pollers) };
  } catch (error) {
    return { finding: skipped(name, `its record cannot be read, ${FALLBACK}: ${messageOf(error)}`) };
  } finally {
    await temporal.close();
  }
}

export function evaluateDeployment(program: string, record: DeploymentRecord, pollers: readonly Poller[]): CheckResult {
  const { controllers, roles, namespaces, selector, observeOnly, fingerprint } = record;
  const summary = [
    `runs ${Object.keys(controllers).join(', ')}`,
    `roles ${roles.join(', ')}`,
    namespaces && `only in ${namespaces.join(', ')}`,
    selector && `only with the labels ${selector}`,
    observeOnly && 'observe-only',
  ]
    .filter(Boolean)
    .join('; ');

  const workers = pollers.flatMap(({ identity, sinceLastPoll }) =>
    sinceLastPoll > MAX_POLLER_SILENCE ? [] : identity,
  );
  if (workers.length === 0 || workers.some((identity) => fingerprintIn(identity) === fingerprint))
    return ok(program, summary);
  return warning(
    program,
    `${summary}; but no controller worker has the dispatcher's configuration: ${firstOf(workers)}`,
    'Unless a rolling update is under way, give the dispatcher and the controller role the same version, flags and settings.',
  );
}
