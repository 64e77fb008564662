import { HOUR, MINUTE, SECOND } from '../../workflows/api/index.ts';

/** A CRD's `format: duration` admits more than Go's notation does: `1d`, `2w`, `30 minutes`. */
const UNITS: [RegExp, number][] = [
  [/^(ns$|nano)/, 1e-6],
  [/^([uµμ]s$|micro)/, 1e-3],
  [/^(ms$|milli)/, 1],
  [/^(s$|sec)/, SECOND],
  [/^(m$|min)/, MINUTE],
  [/^(hr?$|hour)/, HOUR],
  [/^(d$|day)/, 24 * HOUR],
  [/^(wk?$|week)/, 7 * 24 * HOUR],
];

/** In milliseconds, and at least a second. Undefined for zero or less, which means no polling. */
export function parsePollInterval(text = ''): number | undefined {
  let total = 0;
  for (const [, amount, unit = ''] of text.toLowerCase().matchAll(/(\d+\.?\d*|\.\d+)\s*([a-zµμ]+)/g)) {
    total += Number(amount) * (UNITS.find(([pattern]) => pattern.test(unit))?.[1] ?? 0);
  }
  return total > 0 && !text.trim().startsWith('-') ? Math.max(SECOND, total) : undefined;
}
