import { randomUUID } from 'node:crypto';
import { TimeoutFailure, WorkflowFailedError } from '@temporalio/client';
import { formatDuration, SECOND } from '../../../resources/duration.ts';
import type { AppliedObject } from '../../../resources/manifests.ts';
import { workflowId, type Input, type Plan } from '../../../workflows/lifecycle/protocol.ts';
import { CommandError, EXIT } from '../../client/exit.ts';
import type { Target } from '../../client/names.ts';
import type { Session } from '../../client/session.ts';

/** Each plan makes real reads, which share the roles' rate limits with real passes. */
export const PARALLEL_PLANS = 8;

const TIMED_OUT = 'Timeout';

/** A controller may use the same reason, but never for a failure. */
export function hasTimedOut({ outcome, reason }: Plan): boolean {
  return outcome === 'failed' && reason === TIMED_OUT;
}

/**
 * Asks the workers for a plan, because only they have the settings and credentials that its reads need. The plan is a
 * separate workflow, which ends by itself if this command stops waiting.
 */
export async function requestPlan(
  session: Session,
  { controller, ref }: Target,
  manifests?: AppliedObject[],
): Promise<Plan> {
  const { timeout } = session.options;
  const handle = await session.askTemporal((client) =>
    client.workflow.start<(input: Input) => Promise<Plan>>(controller.name, {
      workflowId: workflowId(`plan-${randomUUID().slice(0, 8)}/${controller.name}`, ref),
      taskQueue: session.program.name,
      workflowExecutionTimeout: timeout,
      args: [{ ...ref, plan: true, manifests }],
    }),
  );

  try {
    return await session.askTemporal(() => handle.result(), timeout + 10 * SECOND);
  } catch (error) {
    if (!(error instanceof WorkflowFailedError && error.cause instanceof TimeoutFailure)) throw error;
    const { events } = await session.askTemporal(() => handle.fetchHistory());
    if (events?.some((event) => event.workflowTaskStartedEventAttributes)) {
      const message = `the plan did not finish within ${formatDuration(timeout)}`;
      return { steps: [], outcome: 'failed', reason: TIMED_OUT, message };
    }
    // Without a worker every other plan would time out too, so end the whole command.
    throw new CommandError(EXIT.timeout, `no controller worker picked up the plan within ${formatDuration(timeout)}`);
  }
}
