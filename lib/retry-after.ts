import { SECOND } from '../resources/duration.ts';

/** The delay in milliseconds that a `Retry-After` header asks for, given in seconds or as an HTTP date. */
export function retryAfter(header: string | string[] | null | undefined): number | undefined {
  if (typeof header !== 'string') return undefined;
  if (/^\d+$/.test(header.trim())) return Number(header) * SECOND;
  const date = header.endsWith('GMT') ? Date.parse(header) : NaN;
  return Number.isNaN(date) ? undefined : Math.max(0, date - Date.now());
}
