/** A workflow as Temporal's server knows it. None of this needs a worker, as a query would. */
import { WorkflowNotFoundError, type WorkflowExecutionDescription } from '@temporalio/client';
import { SECOND } from '../../resources/duration.ts';
import { GRPC, hasCode } from '../../workers/temporal/client.ts';
import type { State } from '../../workflows/lifecycle/protocol.ts';
import { CommandError, EXIT, exitCodeOf } from './exit.ts';
import { stateIn } from './memo.ts';
import { RunReader, type HistoryEvent, type Pass, type Step } from './passes.ts';
import type { Session } from './session.ts';

/** The latest run of a workflow. */
export interface Run {
  workflowId: string;
  runId: string;
  status: WorkflowExecutionDescription['status']['name'];
  state: State;
  raw: WorkflowExecutionDescription['raw'];
}

export async function findRun(session: Session, workflowId: string): Promise<Run | undefined> {
  try {
    const { runId, status, raw } = await session.askTemporal((client) =>
      client.workflow.getHandle(workflowId).describe(),
    );
    return { workflowId, runId, status: status.name, state: stateIn(raw.workflowExecutionInfo?.memo), raw };
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return undefined;
    throw error;
  }
}

export interface PassHistory {
  /** Oldest first. */
  passes: Pass[];
  inFlight: Step[] | undefined;
  /** What lies before them. */
  earlier: 'nothing' | 'more' | 'expired';
}

/** The last passes, from as many runs as it takes. */
export async function readPassHistory(
  session: Session,
  { workflowId, runId }: Run,
  limit: number,
): Promise<PassHistory> {
  const passes: Pass[] = [];
  let inFlight: Step[] | undefined;
  let next: string | undefined = runId;
  while (next && passes.length < limit) {
    const run = await readRun(session, workflowId, next);
    if (!run) return { passes, inFlight, earlier: 'expired' };
    if (next === runId) inFlight = run.inFlight;
    passes.unshift(...run.passes);
    next = run.previousRunId;
  }
  return { passes: passes.slice(-limit), inFlight, earlier: next || passes.length > limit ? 'more' : 'nothing' };
}

async function readRun(session: Session, workflowId: string, runId: string): Promise<RunReader | undefined> {
  try {
    const history = await session.askTemporal((client) => client.workflow.getHandle(workflowId, runId).fetchHistory());
    return new RunReader(runId, history.events ?? []);
  } catch (error) {
    if (hasCode(error, GRPC.NOT_FOUND)) return undefined;
    throw error;
  }
}

export interface HistoryUpdate {
  event: HistoryEvent;
  /** The pass that the event ends. */
  pass: Pass | undefined;
  /** As of the event. */
  state: State | undefined;
}

/**
 * Every event from the start of this run, and then of the runs that follow it, as they come. Unlike polling the memo,
 * it misses no pass. It ends with the workflow, and throws `late` at the deadline.
 */
export async function* follow(
  session: Session,
  { workflowId, runId }: Run,
  deadline: number,
  late: string,
): AsyncGenerator<HistoryUpdate> {
  const { namespace } = session.temporal;
  let reader = new RunReader(runId);
  let nextPageToken: Uint8Array | undefined;
  for (;;) {
    const request = { namespace, execution: { workflowId, runId: reader.runId }, waitNewEvent: true, nextPageToken };
    const left = deadline - Date.now();
    if (left <= 0) throw new CommandError(EXIT.timeout, late);
    const page = await session
      // The server gives up a second before the caller's deadline, and with less than that left would answer at once.
      .askTemporal((client) => client.workflowService.getWorkflowExecutionHistory(request), left + SECOND)
      .catch((error: unknown) => {
        throw exitCodeOf(error) === EXIT.timeout ? new CommandError(EXIT.timeout, late) : error;
      });

    const events = page.history?.events ?? [];
    for (const event of events) yield { event, pass: reader.read(event), state: reader.state };
    nextPageToken = page.nextPageToken;
    const successor = successorOf(events.at(-1));
    if (successor) [reader, nextPageToken] = [new RunReader(successor), undefined];
    else if (!nextPageToken?.length) return;
  }
}

function successorOf(event: HistoryEvent | undefined): string | undefined {
  const ending = event?.workflowExecutionContinuedAsNewEventAttributes ?? event?.workflowExecutionFailedEventAttributes;
  return ending?.newExecutionRunId || undefined;
}
