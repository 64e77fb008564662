/**
 * A wave's soak, and the queries that verify it.
 *
 * Guarantees: a soak is over only if every changed member has stayed converged for its length, and the queries have
 * passed at its end. A failure of the queries lasts until they pass again, and the soak then starts over.
 */
import type { Verification } from '../../resources/change-policy/kind.ts';
import { SECOND } from '../../resources/duration.ts';
import { hash } from '../../resources/json.ts';
import type { Query } from './policy.ts';
import type { Standing, WaveStanding } from './standing.ts';

const CHECKS_IN_A_SOAK = 10;
const CHECK_INTERVAL = { least: 2 * SECOND, most: 30 * SECOND };

/** Queries that are due. */
export interface Check extends Pick<Verification, 'wave' | 'subject' | 'at'> {
  queries: Query[];
  /** The ticket of the last change that the queries are about. */
  ticket: number;
}

export type CheckResult = Omit<Check, 'queries'> & Pick<Verification, 'result' | 'message'>;

export interface Soak {
  isOver: boolean;
  /** Set while the wave has nothing left to do but to soak. */
  endsAt?: number | undefined;
  /** What the status should remember of the wave's queries. */
  verification?: Verification | undefined;
  /** The members whose changes the queries have failed. */
  failed: Standing[];
  due?: Check | undefined;
  /** When time alone changes any of this. */
  wakeAt?: number | undefined;
}

export function soakOf(
  { wave, members, isAwaited }: WaveStanding,
  saved: Verification | undefined,
  result: CheckResult | undefined,
  now: number,
): Soak {
  // A change that may never have been made is not worth a soak, unless another wave depends on it.
  const soaking = members.filter(({ changed }) => changed && (isAwaited || !changed.uncertain));
  const changes = soaking.flatMap(({ changed }) => changed ?? []);
  if (changes.length === 0) return { isOver: true, failed: [] };

  const verification = wave.verify.length > 0 ? (result ? recorded(result, saved) : saved) : undefined;
  const failed = soaking.filter(({ changed }) => changed && changed.ticket <= (verification?.failedUpTo ?? -1));
  const isSettled =
    members.every(({ request, underWay }) => !request && !underWay) && !soaking.some((one) => one.trouble);
  if (!isSettled && failed.length === 0) return { isOver: false, verification, failed };

  const latest = (values: number[]) => values.reduce((a, b) => Math.max(a, b), 0);
  const endsAt = latest([verification?.recoveredAt ?? 0, ...changes.map(({ since }) => since)]) + wave.soak;
  if (wave.verify.length === 0) return { isOver: now >= endsAt, endsAt, failed, wakeAt: endsAt };

  const subject = hash([wave.verify, changes.map(({ id, since }) => [id, since])]);
  const last = verification?.subject === subject ? verification : undefined;
  if (isSettled && last?.result === 'Passed' && last.at >= endsAt) return { isOver: true, verification, failed };

  const interval = Math.min(Math.max(wave.soak / CHECKS_IN_A_SOAK, CHECK_INTERVAL.least), CHECK_INTERVAL.most);
  const slower = last?.result !== 'Passed' && now > endsAt + CHECK_INTERVAL.most ? CHECK_INTERVAL.most : interval;
  const dueAt = last ? Math.min(last.at + slower, last.at < endsAt ? endsAt : Infinity) : now;
  const ticket = isSettled ? latest(changes.map((change) => change.ticket)) : (verification?.failedUpTo ?? 0);
  const due = dueAt <= now && !result ? { wave: wave.name, subject, at: now, ticket, queries: wave.verify } : undefined;
  return {
    isOver: false,
    endsAt: isSettled ? endsAt : undefined,
    verification,
    failed,
    due,
    wakeAt: Math.max(dueAt, now + 1),
  };
}

function recorded({ ticket, ...result }: CheckResult, earlier: Verification | undefined): Verification {
  const { failedUpTo, recoveredAt, message } = earlier ?? {};
  if (result.result === 'Failed') return { ...result, failedUpTo: ticket };
  if (result.result === 'Passed') return { ...result, recoveredAt: failedUpTo === undefined ? recoveredAt : result.at };
  return { ...result, message: result.message ?? message, failedUpTo, recoveredAt };
}
