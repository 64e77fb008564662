/** Prints plans, and gives their exit codes. */
import { AWAITING_ROLLOUT } from '../../../resources/change-policy/kind.ts';
import type { FieldChange, PlannedStep } from '../../../resources/changes.ts';
import { isWrite, NOT_MANAGED, type Plan } from '../../../workflows/lifecycle/protocol.ts';
import { combineExitCodes, EXIT, EXIT_BY_OUTCOME, type ExitCode } from '../../client/exit.ts';
import { identityOf, nameOf, type Target } from '../../client/names.ts';
import { badge, note, print, type Format } from '../../client/output.ts';
import { hasTimedOut } from './request.ts';

/** The plan shows the steps that follow once the resource no longer waits for one of these. */
const HELD: unknown[] = ['AwaitingApproval', AWAITING_ROLLOUT];

export interface Result {
  target: Target;
  plan: Plan;
  /** The followed objects whose manifests would start the pass. */
  causes?: string[];
  /** Why the real pass may differ from the plan. */
  warnings?: string[];
}

export function hasChanges({ steps }: Plan): boolean {
  return steps.some(isWrite);
}

export function exitCodeOf(plan: Plan): ExitCode {
  if (plan.reason === NOT_MANAGED) return EXIT.notFound;
  if (hasTimedOut(plan)) return EXIT.timeout;
  return combineExitCodes([EXIT_BY_OUTCOME[plan.outcome ?? 'converged'], hasChanges(plan) ? EXIT.changes : EXIT.ok]);
}

export function dataOf({ target, plan: { reads: _, ...plan }, causes, warnings }: Result) {
  return { ...identityOf(target), changes: hasChanges(plan), ...plan, causes, warnings };
}

export function printResults(results: readonly Result[], format: Format): void {
  for (const result of results) (format === 'name' ? printName : printPlan)(result);
}

/** Standard output lists only the resources that would change. Problems go to standard error. */
function printName({ target, plan, warnings = [] }: Result): void {
  const { outcome = 'converged', reason, message } = plan;
  if (hasChanges(plan)) print(nameOf(target));
  if (outcome !== 'converged') note(`${target.workflowId} ${outcome}, ${reason}: ${message}`);
  for (const warning of warnings) note(`${target.workflowId}: ${warning}`);
}

function printPlan({ target, plan, causes = [], warnings = [] }: Result): void {
  const { steps, stoppedAfter, outcome = 'converged', reason, message } = plan;
  print({ text: target.workflowId, colour: 'bold' }, causes.length > 0 ? ` (follows ${causes.join(', ')})` : '');
  steps.forEach(printStep);
  if (stoppedAfter)
    print({ text: '  The plan stops here: what follows depends on the result of that step.', colour: 'yellow' });
  if (outcome !== 'converged')
    print(HELD.includes(reason) ? '  Until then ' : '  Then ', badge(outcome), `, ${reason}: ${message}`);
  else if (steps.length === 0) print('  No changes.');
  for (const warning of warnings) print({ text: `  Warning: ${warning}`, colour: 'yellow' });
}

function printStep({ type, label, fields = [] }: PlannedStep): void {
  print({ text: `  ${label}`, colour: type === 'notice' || type === 'sleep' ? 'dim' : undefined });
  printFields(fields);
}

export function printFields(fields: readonly FieldChange[]): void {
  for (const { path, from, to } of fields) {
    if (from !== undefined) print({ text: `    - ${path}: ${JSON.stringify(from)}`, colour: 'red' });
    if (to !== undefined) print({ text: `    + ${path}: ${JSON.stringify(to)}`, colour: 'green' });
  }
}
