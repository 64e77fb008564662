/** What a member writes to its record after a pass. */
import { deepEqual } from '../json.ts';
import { nextVersion, type ChangeRecord, type MemberNotes } from './annotations.ts';

type Change = NonNullable<ChangeRecord['change']>;

export interface EndedPass extends Omit<ChangeRecord['health'], 'since'> {
  uid: string;
  /** The `to` of the pass's last call of `permit`, if it made one. */
  wanted?: string | undefined;
  /** A hash of the desired state that the pass acted on. */
  inputs: string;
}

/**
 * Returns undefined if the record already says all that there is to say.
 * @param notes The record as the pass has left it, and the verdicts that it found at its start.
 */
export function recordAfter({ record, verdicts }: MemberNotes, pass: EndedPass, now: number): ChangeRecord | undefined {
  const rollCalls = Object.entries(verdicts).flatMap(([policy, { rollCall }]) =>
    rollCall ? [[policy, rollCall]] : [],
  );
  if (!record && rollCalls.length === 0) return undefined;

  const { uid, phase, reason } = pass;
  const change = record?.change && changeAfter(record.change, pass, now);
  const hasReached = change?.state === 'Done' && record?.change?.state !== 'Done' && !change.uncertain;
  const next: ChangeRecord = {
    uid,
    version: record?.version ?? 0,
    // A pass that has failed before it could ask still wants the change, as far as anybody knows.
    request: phase === 'Converged' ? undefined : record?.request,
    change,
    reached: hasReached ? change.to : record?.reached,
    health: { phase, reason, since: record?.health.phase === phase ? record.health.since : now },
    answered: rollCalls.length > 0 ? Object.fromEntries(rollCalls) : undefined,
  };
  return deepEqual(next, record) ? undefined : { ...next, version: nextVersion(record, now) };
}

function changeAfter(change: Change, { phase, reason, wanted, inputs }: EndedPass, now: number): Change {
  if (phase === 'Blocked' && change.state === 'Started') return { ...change, state: 'Blocked', failure: reason };
  if (phase !== 'Converged' || change.state === 'Done') return change;
  // A pass that finds the change already made does not ask again, and neither does one that no longer wants it.
  const isMade = wanted === undefined ? change.state === 'Started' && inputs === change.inputs : wanted === change.to;
  return { ...change, state: 'Done', endedAt: now, failure: undefined, uncertain: isMade ? undefined : true };
}
