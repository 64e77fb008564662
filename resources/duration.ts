/** One second in milliseconds, which is the unit of every duration in this API. */
export const SECOND = 1000;
/** One minute in milliseconds. */
export const MINUTE = 60 * SECOND;
/** One hour in milliseconds. */
export const HOUR = 60 * MINUTE;

const UNITS: Record<string, number> = {
  ns: 1e-6,
  us: 1e-3,
  µs: 1e-3,
  ms: 1,
  s: SECOND,
  m: MINUTE,
  h: HOUR,
  d: 24 * HOUR,
};
const TERM = /(\d+(?:\.\d+)?)(ns|us|µs|ms|s|m|h|d)/g;

/** Converts Go's notation (`1h30m`, and also `d` for days) to milliseconds. Returns undefined for invalid text. */
export function parseDuration(text: string): number | undefined {
  if (text === '0') return 0;
  if (text === '' || text.replace(TERM, '') !== '') return undefined;
  let total = 0;
  for (const [, amount, unit = ''] of text.matchAll(TERM)) total += Number(amount) * (UNITS[unit] ?? 0);
  return total;
}

/** Formats milliseconds for people, with rounding: `250ms`, `30s`, `1h5m`. */
export function formatDuration(duration: number): string {
  if (duration < SECOND) return `${Math.round(duration)}ms`;
  const seconds = Math.round(duration / SECOND);
  const terms = { h: Math.floor(seconds / 3600), m: Math.floor(seconds / 60) % 60, s: seconds % 60 };
  return Object.entries(terms)
    .map(([unit, amount]) => (amount > 0 ? `${amount}${unit}` : ''))
    .join('');
}
