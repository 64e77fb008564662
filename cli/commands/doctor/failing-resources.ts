/** What the workers lack cannot be seen from outside, but their resources tell of it. */
import { messageOf } from '../../../resources/errors.ts';
import type { TemporalClient } from '../../../workers/temporal/client.ts';
import { resourcesQuery } from '../../../workers/temporal/search-attributes.ts';
import type { State } from '../../../workflows/lifecycle/protocol.ts';
import { stateIn } from '../../client/memo.ts';
import type { DoctorContext } from './context.ts';
import { failed, firstOf, ok, skipped, type CheckResult } from './finding.ts';

type FailingResource = State & { workflowId: string };

export type FailingResources = FailingResource[] | { unseen: string };

export interface Symptom {
  /** Completes "held up by …". */
  name: string;
  shows(state: State): boolean;
  remedy: string;
}

export async function listFailingResources(
  context: DoctorContext,
  temporal: TemporalClient,
): Promise<FailingResources> {
  const controllers = context.controllers.map(({ name }) => name);
  const query = resourcesQuery(context.program.name, controllers, ['Blocked', 'Retrying', 'Deleting']);
  const list = async () => {
    const failing = await Array.fromAsync(temporal.list(query), ({ execution, memo }) => ({
      ...stateIn(memo),
      workflowId: execution?.workflowId ?? '',
    }));
    return failing.filter(({ ref }) => !context.namespace || !ref?.namespace || ref.namespace === context.namespace);
  };
  return context.inTime(list).catch((error: unknown) => ({ unseen: `could not list resources: ${messageOf(error)}` }));
}

export function askWorkers(failing: FailingResources, symptom: Symptom): CheckResult {
  if (!Array.isArray(failing)) return skipped('workers', failing.unseen);
  const stricken = failing.filter((trouble) => symptom.shows(trouble));
  if (!stricken[0]) return ok('workers', `no resource is held up by ${symptom.name}`);
  const message = `${firstOf(stricken.map(({ workflowId }) => workflowId))}: ${stricken[0].message}`;
  return failed('workers', message, `${symptom.remedy} This clears at the next pass, which "reconcile" forces.`);
}
