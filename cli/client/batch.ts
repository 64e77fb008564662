/** Runs an action on many resources, and prints each result as it arrives. */
import PQueue from 'p-queue';
import { formatDuration } from '../../resources/duration.ts';
import { messageOf } from '../../resources/errors.ts';
import { combineExitCodes, EXIT, exitCodeOf, type ExitCode } from './exit.ts';
import { identityOf, nameOf, type Target } from './names.ts';
import { badge, isData, note, print, printData } from './output.ts';
import type { Pass } from './passes.ts';
import { isSelection } from './selection.ts';
import type { Session } from './session.ts';
import { MissingObjectError } from './targets.ts';

export interface Result {
  /** A pass's outcome, or what happened in place of a pass. */
  result: Pass['outcome'] | 'suspended' | 'resumed' | 'unchanged' | 'skipped' | 'timeout' | 'error';
  code: ExitCode;
  message?: string | undefined;
  pass?: Pass;
}

/** Milliseconds between starts, so that many quick forced passes do not delay the passes that real changes need. */
const START_INTERVAL = 50;

export async function runBatch<T extends Target>(
  session: Session,
  targets: readonly T[],
  act: (target: T) => Promise<Result>,
  { concurrency = Infinity, forcesPasses = false } = {},
): Promise<ExitCode> {
  const results = new Map<T, Result>();
  const queue = new PQueue({
    concurrency,
    ...(forcesPasses && { interval: START_INTERVAL, intervalCap: 1, strict: true }),
  });
  for (const target of targets) {
    void queue.add(async () => {
      const result = await act(target).catch((error: unknown) => resultOf(session, error));
      results.set(target, result);
      // If a server is down, the rest of a long queue would only fail in the same way.
      if (result.code === EXIT.unreachable && targets.length > concurrency) queue.clear();
      report(session, target, result, targets.length > 1 ? `[${results.size}/${targets.length}] ` : '');
    });
  }
  await queue.onIdle();

  const untried: Result = { result: 'skipped', code: EXIT.unreachable, message: 'not tried: a server is unreachable' };
  const items = targets.map((target) => ({ ...identityOf(target), ...(results.get(target) ?? untried) }));
  if (isData(session.options.output)) printData(session.options.output, { items });
  if (targets.length > 1) note(tally(items));
  return combineExitCodes(items.map(({ code }) => code));
}

function resultOf({ options }: Session, error: unknown): Result {
  const code = exitCodeOf(error);
  // The user did not name this resource, so it is no error if the resource has gone since it was listed.
  if (error instanceof MissingObjectError && isSelection(options))
    return { result: 'skipped', code: EXIT.ok, message: messageOf(error) };
  return { result: code === EXIT.timeout ? 'timeout' : 'error', code, message: messageOf(error) };
}

function report({ options }: Session, target: Target, { result, code, message, pass }: Result, count: string): void {
  const { workflowId } = target;
  const rest = `${pass ? ` in ${formatDuration(pass.duration)}` : ''}${message ? `: ${message}` : ''}`;
  const isError = result === 'error' || result === 'timeout';
  if (options.output === 'name' && code === EXIT.ok && result !== 'skipped') print(nameOf(target));
  else if (isError || options.output !== 'table') note(`${count}${workflowId} ${result}${rest}`);
  else print(`${count}${workflowId} `, badge(result), rest);
}

function tally(results: readonly Result[]): string {
  return [...Map.groupBy(results, ({ result }) => result)].map(([name, group]) => `${group.length} ${name}`).join(', ');
}
