/** The times at which a policy lets changes start. */
import { Cron } from 'croner';
import { messageOf } from '../../resources/errors.ts';

export interface Window {
  cron: Cron;
  duration: number;
}

/** Times are epoch milliseconds. An open window may be followed at once by another. */
export type WindowState = { open: true; closesAt?: number } | { open: false; opensAt: number };

export function isTimeZone(timeZone: string): boolean {
  try {
    new Intl.DateTimeFormat('en', { timeZone });
    return true;
  } catch {
    return false;
  }
}

/** Throws unless the text is a schedule that comes due again and again. */
export function parseCron(text: string, timezone: string): Cron {
  // Croner would take a date for a schedule that comes due once, and its own message offers six or seven fields.
  if (!/^\s*(@\w+|[^\s:]+(\s+[^\s:]+){4})\s*$/.test(text))
    throw new Error('expected five fields, such as "0 9 * * 1-4"');
  let cron: Cron;
  try {
    cron = new Cron(text, { timezone, mode: '5-part' });
  } catch (error) {
    throw new Error(messageOf(error).replace(/^CronPattern: /, ''));
  }
  if (!cron.nextRun()) throw new Error('that day never comes');
  return cron;
}

export function windowStateAt(windows: readonly Window[], now: number): WindowState {
  if (windows.length === 0) return { open: true };
  const spans = windows.map((window) => spanAt(window, now));
  const open = spans.filter(({ start }) => start <= now);
  if (open.length > 0) return { open: true, closesAt: Math.max(...open.map(({ end }) => end)) };
  return { open: false, opensAt: Math.min(...spans.map(({ start }) => start)) };
}

/** Returns the opening that lasts longest among those that include this time, or else the next one. */
function spanAt({ cron, duration }: Window, now: number) {
  const first = cron.nextRun(new Date(now - duration))?.getTime() ?? Infinity;
  const latest = first < now ? cron.previousRuns(1, new Date(now))[0]?.getTime() : undefined;
  const start = Math.max(first, latest ?? first);
  return { start, end: start + duration };
}
