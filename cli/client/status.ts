import type { State } from '../../workflows/lifecycle/protocol.ts';
import { relativeTime } from './output.ts';

/** The part of a workflow's state that is public. The phase is null if there is no workflow. */
export function statusOf(state: State | undefined) {
  const { phase = null, reason, message, since, passes, failures, lastPass } = state ?? {};
  // During a pass, the memo still holds the time for which that pass was scheduled.
  const { nextPassAt, nextCause } = phase === 'Reconciling' ? {} : (state ?? {});
  return { phase, reason, message, since, passes, failures, lastPass, nextPassAt, nextCause };
}

/** Returns text such as `in 30s (retry 3)`. */
export function nextPassOf(state: State | undefined): string | undefined {
  const { nextPassAt, nextCause } = statusOf(state);
  if (nextPassAt === undefined) return undefined;
  const when = relativeTime(nextPassAt);
  return `${Date.parse(nextPassAt) < Date.now() && when !== 'now' ? `due ${when}` : when} (${nextCause})`;
}
