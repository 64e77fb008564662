/** Does one thing to many resources, a few at a time, and reports on each as it ends. */
import { setTimeout as sleep } from 'node:timers/promises';
import { formatDuration } from '../../resources/duration.ts';
import { messageOf } from '../../resources/errors.ts';
import { combineExitCodes, EXIT, exitCodeOf, type ExitCode } from './exit.ts';
import { identityOf, type Target } from './names.ts';
import { badge, note, print, printJson } from './output.ts';
import type { Pass } from './passes.ts';
import type { Session } from './session.ts';

export interface Result {
  /** A pass's outcome, or what happened in place of a pass. */
  result: Pass['outcome'] | 'suspended' | 'resumed' | 'unchanged' | 'skipped' | 'timeout' | 'error';
  code: ExitCode;
  message?: string | undefined;
  pass?: Pass;
}

/** Milliseconds between starts, so that passes that end at once do not crowd out those that changes call for. */
const PACE = 50;

export async function runBatch<T extends Target>(
  session: Session,
  targets: readonly T[],
  concurrency: number,
  act: (target: T) => Promise<Result>,
): Promise<ExitCode> {
  const results = new Map<T, Result>();
  const queue = targets.values();
  let turn = Promise.resolve();
  let cutOff = false;

  async function work(): Promise<void> {
    for (const target of queue) {
      const mine = turn;
      turn = mine.then(() => sleep(PACE));
      await mine;
      if (cutOff && targets.length > concurrency) return;
      const result = await act(target).catch(resultOf);
      results.set(target, result);
      // A server that is down would fail every one of the queue in the same way.
      cutOff ||= result.code === EXIT.unreachable;
      report(session, target, result, targets.length > 1 ? `[${results.size}/${targets.length}] ` : '');
    }
  }
  await Promise.all(targets.slice(0, concurrency).map(work));

  const untried: Result = { result: 'skipped', code: EXIT.unreachable, message: 'not tried: a server is unreachable' };
  const items = targets.map((target) => ({ ...identityOf(target), ...(results.get(target) ?? untried) }));
  if (session.options.output === 'json') printJson({ items });
  if (targets.length > 1) note(tally(items));
  return combineExitCodes(items.map(({ code }) => code));
}

function resultOf(error: unknown): Result {
  const code = exitCodeOf(error);
  return { result: code === EXIT.timeout ? 'timeout' : 'error', code, message: messageOf(error) };
}

function report({ options }: Session, { workflowId }: Target, { result, message, pass }: Result, count: string): void {
  const rest = `${pass ? ` in ${formatDuration(pass.duration)}` : ''}${message ? `: ${message}` : ''}`;
  const trouble = result === 'error' || result === 'timeout';
  if (trouble || options.output === 'json') note(`${count}${workflowId} ${result}${rest}`);
  else print(`${count}${workflowId} `, badge(result), rest);
}

function tally(results: readonly Result[]): string {
  return [...Map.groupBy(results, ({ result }) => result)].map(([word, some]) => `${some.length} ${word}`).join(', ');
}
