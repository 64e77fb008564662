/** What the workers lack cannot be seen from outside, but their resources tell of it. */
import { messageOf } from '../../../resources/errors.ts';
import type { Temporal } from '../../../workers/temporal/client.ts';
import { PHASE_ATTRIBUTE, type State } from '../../../workflows/lifecycle/protocol.ts';
import { stateIn } from '../../client/memo.ts';
import { failed, firstOf, ok, skipped, type Verdict } from './finding.ts';
import type { Visit } from './context.ts';

type Trouble = State & { workflowId: string };

export type Troubles = Trouble[] | { unseen: string };

export interface Symptom {
  /** Completes "held up by …". */
  name: string;
  shows(state: State): boolean;
  remedy: string;
}

export async function listTroubles(visit: Visit, temporal: Temporal): Promise<Troubles> {
  const query = [
    'ExecutionStatus = "Running"',
    `TaskQueue = ${JSON.stringify(visit.program.name)}`,
    `WorkflowType IN (${visit.controllers.map(({ name }) => JSON.stringify(name)).join(', ')})`,
    `${PHASE_ATTRIBUTE.name} IN ("Blocked", "Retrying", "Deleting")`,
  ].join(' AND ');

  const list = async () => {
    const troubles: Trouble[] = [];
    let nextPageToken: Uint8Array | undefined;
    do {
      const request = { namespace: temporal.namespace, query, nextPageToken };
      const page = await temporal.callWithBackoff(({ workflowService }) =>
        workflowService.listWorkflowExecutions(request),
      );
      for (const { execution, memo } of page.executions) {
        troubles.push({ ...stateIn(memo), workflowId: execution?.workflowId ?? '' });
      }
      nextPageToken = page.nextPageToken;
    } while (nextPageToken?.length);
    return troubles.filter(({ ref }) => !visit.namespace || !ref?.namespace || ref.namespace === visit.namespace);
  };
  return visit.inTime(list).catch((error: unknown) => ({ unseen: `could not list resources: ${messageOf(error)}` }));
}

export function askWorkers(troubles: Troubles, symptom: Symptom): Verdict {
  if (!Array.isArray(troubles)) return skipped('workers', troubles.unseen);
  const stricken = troubles.filter((trouble) => symptom.shows(trouble));
  if (!stricken[0]) return ok('workers', `no resource is held up by ${symptom.name}`);
  const message = `${firstOf(stricken.map(({ workflowId }) => workflowId))}: ${stricken[0].message}`;
  return failed('workers', message, `${symptom.remedy} This clears at the next pass, which "reconcile" forces.`);
}
