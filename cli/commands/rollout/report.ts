/** Prints a rollout's progress. */
import { commandLine } from '../../../resources/command-line.ts';
import type { Transition } from '../../../resources/change-policy/annotations.ts';
import type { PolicyPhase } from '../../../resources/change-policy/kind.ts';
import { note, print, printTable, type Colour, type Text } from '../../client/output.ts';
import type { LivePolicy } from './policy.ts';
import type { Approval, Change, Progress } from './progress.ts';

const MAX_NAMED_MEMBERS = 3;

const COLOURS: Partial<Record<PolicyPhase, Colour>> = { Idle: 'green', Progressing: 'cyan', Halted: 'red' };
const STATES = { held: 'held', inProgress: 'in progress', failed: 'failed' };

export function dataOf({ name, controller, status, outdated }: LivePolicy, progress: Progress) {
  const { phase = null, message, waves = [] } = status;
  return { policy: name, controller, phase, message, outdated, waves, ...progress };
}

export function printProgress(program: string, policy: LivePolicy, { changes = [], pendingApproval }: Progress): void {
  const { phase, message, waves = [] } = policy.status;
  if (phase) print(`ChangePolicy ${policy.name} is `, badgeOf(phase), `: ${message}`);
  if (policy.outdated) note(`ChangePolicy ${policy.name} has no current status: ${policy.outdated}`);
  if (policy.suspended !== undefined) note(`ChangePolicy ${policy.name} is suspended: ${policy.suspended}`);

  const counts = waves.map((one) => [one.name, one.total, one.pending, one.inProgress, one.done, one.failed]);
  printSection(
    ['WAVE', 'TOTAL', 'PENDING', 'IN PROGRESS', 'DONE', 'FAILED'],
    counts.map((row) => row.map(String)),
  );
  const rows = changes.map((change) => [change.wave, STATES[change.state], arrowOf(change), membersOf(change)]);
  printSection(['WAVE', 'STATE', 'CHANGE', 'MEMBERS'], rows);
  if (!pendingApproval) return;
  print();
  printApproval(program, policy, pendingApproval);
}

/** Prints what is new since `before`, for `--watch`. */
export function printNews(program: string, policy: LivePolicy, now: Progress, before: Progress): void {
  const { phase, message, waves = [] } = policy.status;
  const done = waves.map((wave) => `${wave.name} ${wave.done}/${wave.total}`).join(', ');
  if (phase) print(badgeOf(phase), `: ${message}`, { text: done && ` (done: ${done})`, colour: 'dim' });

  const keyOf = ({ wave, state, from, to }: Change) => JSON.stringify([wave, state, from, to]);
  const known = new Set(before.changes?.map(keyOf));
  for (const change of now.changes?.filter((one) => !known.has(keyOf(one))) ?? [])
    print(`  ${STATES[change.state]} in ${change.wave}: ${arrowOf(change)} for ${membersOf(change)}`);
  if (now.pendingApproval && now.pendingApproval.id !== before.pendingApproval?.id)
    printApproval(program, policy, now.pendingApproval);
}

export function approvalLines({ name }: LivePolicy, { id, wave, changes, omitted }: Approval): string[] {
  return [
    `The wave ${wave} of ChangePolicy ${name} awaits the approval ${id}, for:`,
    ...changes.map((change) => `  ${arrowOf(change)}`),
    ...(omitted ? [`  and ${omitted} more, which cannot be shown`] : []),
  ];
}

function printApproval(program: string, policy: LivePolicy, approval: Approval): void {
  for (const line of approvalLines(policy, approval)) print(line);
  print(`To give it, run: ${commandLine(program, 'rollout', 'approve', policy.name, '--id', approval.id)}`);
}

function printSection(header: string[], rows: string[][]): void {
  if (rows.length === 0) return;
  print();
  printTable([header, ...rows]);
}

function badgeOf(phase: PolicyPhase): Text {
  return { text: phase, colour: COLOURS[phase] ?? 'yellow' };
}

function arrowOf({ from, to }: Transition): string {
  return `${from} → ${to}`;
}

function membersOf({ members }: Change): string {
  const more = members.length - MAX_NAMED_MEMBERS;
  return `${members.slice(0, MAX_NAMED_MEMBERS).join(', ')}${more > 0 ? ` and ${more} more` : ''}`;
}
