/** Reads a workflow's runs from the Temporal server. Unlike a query, this needs no worker. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { WorkflowExecutionDescription } from '@temporalio/client';
import { SECOND } from '../../resources/duration.ts';
import { GRPC, hasCode, ignoreNotFound } from '../../workers/temporal/client.ts';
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
  const request = session.askTemporal((client) => client.workflow.getHandle(workflowId).describe());
  const found = await request.catch(ignoreNotFound);
  if (!found) return undefined;
  const { runId, status, raw } = found;
  return { workflowId, runId, status: status.name, state: stateIn(raw.workflowExecutionInfo?.memo), raw };
}

/** Polls the latest run until `isDone` accepts it or the deadline passes, and returns the last result. */
export async function pollRun(session: Session, workflowId: string, deadline: number, isDone: (run?: Run) => boolean) {
  for (;;) {
    const run = await findRun(session, workflowId);
    if (isDone(run) || Date.now() >= deadline) return run;
    await sleep(SECOND / 4);
  }
}

export interface PassHistory {
  /** Oldest first. */
  passes: Pass[];
  inFlight: Step[] | undefined;
  /** Whether there were passes before these, and whether Temporal still has them. */
  earlier: 'nothing' | 'more' | 'expired';
}

/** Reads the last `limit` passes, going back through earlier runs as needed. */
export async function readPassHistory(session: Session, latest: Run, limit: number): Promise<PassHistory> {
  const passes: Pass[] = [];
  let inFlight: Step[] | undefined;
  let next: string | undefined = latest.runId;
  while (next && passes.length < limit) {
    const run = await readRun(session, latest.workflowId, next);
    if (!run) return { passes, inFlight, earlier: 'expired' };
    if (next === latest.runId && latest.status === 'RUNNING') inFlight = run.inFlight;
    passes.unshift(...run.passes);
    next = run.previousRunId;
  }
  return { passes: passes.slice(-limit), inFlight, earlier: next || passes.length > limit ? 'more' : 'nothing' };
}

/** Returns the controller's configuration that the workflow's last pass ran with, if Temporal still has that pass. */
export async function readLastConfig(session: Session, workflowId: string): Promise<RunReader['config']> {
  const latest = await readRun(session, workflowId);
  if (latest?.config || !latest?.previousRunId) return latest?.config;
  return (await readRun(session, workflowId, latest.previousRunId))?.config;
}

/** @param runId Default: the latest run. */
async function readRun(session: Session, workflowId: string, runId = ''): Promise<RunReader | undefined> {
  try {
    const history = await session.askTemporal((client) => client.workflow.getHandle(workflowId, runId).fetchHistory());
    return new RunReader(runId, history.events ?? []);
  } catch (error) {
    if (hasCode(error, GRPC.NOT_FOUND)) return undefined;
    throw error;
  }
}

/**
 * Yields every event of this run and of later runs as it happens, with the pass that it ends and the state after it.
 * Unlike polling the memo, this misses no pass. Returns when the workflow ends, and throws `late` at the deadline.
 */
export async function* watchHistory(session: Session, { workflowId, runId }: Run, deadline: number, late: string) {
  const { namespace } = session.temporal;
  let reader = new RunReader(runId);
  let nextPageToken: Uint8Array | undefined;
  for (;;) {
    const request = { namespace, execution: { workflowId, runId: reader.runId }, waitNewEvent: true, nextPageToken };
    const left = deadline - Date.now();
    if (left <= 0) throw new CommandError(EXIT.timeout, late);
    const page = await session
      // The server ends a long poll a second before the deadline. Without the extra second, this loop would spin.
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
