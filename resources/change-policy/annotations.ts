/**
 * A member and its policies talk through two annotations on the member, so all that they say survives the loss of
 * Temporal's database. Only the member's workflow writes the record, and only the policies write the verdicts.
 *
 * Times are epoch milliseconds. Maps are keyed by the UID of a policy.
 */
import type { z as zod } from 'zod';
import type { Zod } from '../kind.ts';

/** Holds a `ChangeRecord`. No pass sees it, so writing it starts none. */
export const RECORD = 'kube-steward.io/change';
/** Holds the `Verdicts`. Each new value starts a pass. */
export const VERDICTS = 'kube-steward.io/permits';

/** A disruptive change of one resource. The two strings are for people, and together they identify the change. */
export interface Transition {
  /** What the resource has now, such as an image. */
  from: string;
  /** What it should have. */
  to: string;
}

export function recordSchema(z: Zod) {
  const transition = z.object({ from: z.string(), to: z.string(), id: z.int() });
  return z.object({
    /** The member's UID, so that a copy of its manifest inherits nothing. */
    uid: z.string(),
    /** Increases with every write. A request's ID is the version that first held it. */
    version: z.int(),
    /** The change that waits for permits. */
    request: transition
      .extend({
        /** Each policy's `status.sequence` after the pass had decided on this change. */
        after: z.record(z.string(), z.int()),
        heldBy: z.array(z.string()),
        /** The generations of the objects that the change was asked for because of, by their UIDs. */
        generations: z.record(z.string(), z.int()).optional(),
      })
      .optional(),
    /** The last change that was started. It keeps the ID of its request. */
    change: transition
      .extend({
        /** A change is `Abandoned` if the member has asked for another one before it had converged. */
        state: z.enum(['Started', 'Blocked', 'Abandoned', 'Done']),
        startedAt: z.int(),
        endedAt: z.int().optional(),
        /** Why it was last blocked. It stays set while the change is retried. */
        failure: z.string().optional(),
        /** A hash of the desired state that led to the change. */
        inputs: z.string(),
        /** The member has converged, but perhaps only because the change is no longer wanted. */
        uncertain: z.boolean().optional(),
        /** `before` is what the member had when it first changed in that rollout. */
        permits: z.record(z.string(), z.object({ rollout: z.int(), ticket: z.int(), before: z.string() })),
      })
      .optional(),
    /** The `to` that the member is known to have reached. Going back to it repairs drift. */
    reached: z.string().optional(),
    /** How the last pass ended, and since when passes have ended in that way. */
    health: z.object({
      phase: z.enum(['Converged', 'Held', 'Progressing', 'Blocked']),
      /** Set if the pass was blocked, or has failed. */
      reason: z.string().optional(),
      since: z.int(),
    }),
    /** The last roll call that a pass has begun after. */
    answered: z.record(z.string(), z.int()).optional(),
  });
}

export function verdictsSchema(z: Zod) {
  const permit = z.object({
    rollout: z.int(),
    /** A permit is valid only for this generation of the policy, and only while the member is in this wave. */
    generation: z.int(),
    wave: z.string(),
    /** When the window closes. */
    notAfter: z.int().optional(),
  });
  const verdict = z.object({
    /** The last roll call that the member has been asked to answer. */
    rollCall: z.int().optional(),
    /** The ticket of the last permit that was issued, even if it has been revoked. */
    ticket: z.int().optional(),
    /** The ID of the request that the following fields are about. */
    request: z.int().optional(),
    permit: permit.optional(),
    /** The change lacks only a slot, and the consent of the member's other policies. */
    ready: z.boolean().optional(),
    /** The ID of the approval that covers the change, and the wave that it was given for. */
    approval: z.string().optional(),
    approvedIn: z.string().optional(),
    /** What the change waits for, if that is more than its turn. */
    hold: z.string().optional(),
    /** When the hold ends by itself. */
    until: z.int().optional(),
  });
  return z.record(z.string(), verdict);
}

export type ChangeRecord = zod.infer<ReturnType<typeof recordSchema>>;
export type Request = NonNullable<ChangeRecord['request']>;
export type Verdicts = zod.infer<ReturnType<typeof verdictsSchema>>;
export type Verdict = Verdicts[string];

/** What the two annotations of a member hold. */
export interface MemberNotes {
  record?: ChangeRecord | undefined;
  verdicts: Verdicts;
}

/** Versions follow the clock, so that a record that was removed and written again repeats no request's ID. */
export function nextVersion(record: ChangeRecord | undefined, now: number): number {
  return Math.max((record?.version ?? 0) + 1, now);
}

/** Returns a policy's verdict without what it says about any other request. */
export function verdictOn(request: number | undefined, verdict: Verdict = {}): Verdict {
  const { rollCall, ticket } = verdict;
  return request !== undefined && verdict.request === request ? verdict : { rollCall, ticket };
}

/** Whether a pass must read everything after these notes, because it may answer a roll call or use a permit. */
export function expectsAnswer({ record, verdicts }: MemberNotes): boolean {
  return Object.entries(verdicts).some(
    ([policy, { rollCall = 0, request, permit }]) =>
      rollCall > (record?.answered?.[policy] ?? 0) || (permit && request === claimOf(record)),
  );
}

/** Returns the ID of the change that a permit would start: the request, or else a blocked change that may be retried. */
export function claimOf(record: ChangeRecord | undefined): number | undefined {
  return record?.request?.id ?? (record?.change?.state === 'Blocked' ? record.change.id : undefined);
}
