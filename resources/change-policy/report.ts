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
  const next: ChangeRecord = {
    uid,
    version: record?.version ?? 0,
    // A pass that has failed before it could ask still wants the change, as far as anybody knows.
    request: phase === 'Converged' ? undefined : record?.request,
    change: record && changeAfter(record, pass, now),
    reached: record && reachedAfter(record, pass),
    health: { phase, reason, since: record?.health.phase === phase ? record.health.since : now },
    answered: rollCalls.length > 0 ? Object.fromEntries(rollCalls) : undefined,
  };
  return deepEqual(next, record) ? undefined : { ...next, version: nextVersion(record, now) };
}

function changeAfter({ change, health }: ChangeRecord, pass: EndedPass, now: number): Change | undefined {
  if (pass.phase === 'Blocked' && change?.state === 'Started')
    return { ...change, state: 'Blocked', failure: pass.reason };
  if (pass.phase !== 'Converged' || !change || change.state === 'Done') return change;
  // A change whose last pass has neither failed nor been blocked was sent, even if the object was edited afterwards.
  const wasSent = isMade(change, pass) || (change.state === 'Started' && health.reason === undefined);
  return { ...change, state: 'Done', endedAt: now, failure: undefined, uncertain: wasSent ? undefined : true };
}

function reachedAfter({ request, change, reached }: ChangeRecord, pass: EndedPass): string | undefined {
  if (pass.phase !== 'Converged') return reached;
  if (change && change.state !== 'Done') return isMade(change, pass) ? change.to : undefined;
  // Somebody may have made the requested change by hand.
  return request && pass.wanted !== reached ? undefined : reached;
}

/** A pass that finds the change already made does not ask again, and neither does one that no longer wants it. */
function isMade(change: Change, { wanted, inputs }: EndedPass): boolean {
  return wanted === undefined ? change.state === 'Started' && inputs === change.inputs : wanted === change.to;
}
