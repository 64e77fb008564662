import type { IncomingHttpHeaders } from 'node:http';
import type { Extent } from '../../../../activities/registry/extents.ts';

/** What a response would carry. */
export interface Representation {
  etag: string;
  /** In milliseconds, but a whole second. */
  lastModified: number;
  size: number;
}

export type Answer = { status: 200 | 206; part: Extent } | { status: 304 | 412 | 416 };

/** A range always counts plain bytes: two replicas need not have compressed alike. */
export function wantsGzip(headers: IncomingHttpHeaders): boolean {
  if (headers.range !== undefined) return false;
  const weights = new Map(
    list(String(headers['accept-encoding'] ?? '').toLowerCase()).map((item) => {
      const [coding, weight = 1] = item.split(/\s*;\s*q=/);
      return [coding, Number(weight)];
    }),
  );
  return (weights.get('gzip') ?? weights.get('*') ?? 0) > 0;
}

/** Conditions and ranges, in the order of RFC 9110, section 13.2.2. */
export function negotiate(headers: IncomingHttpHeaders, { etag, lastModified, size }: Representation): Answer {
  const date = (name: string) => Date.parse(String(headers[name]));
  const names = (tags: string) => list(tags).some((tag) => tag === '*' || tag === etag);
  const { 'if-match': match, 'if-none-match': noneMatch, 'if-range': ifRange, range = '' } = headers;

  if (match ? !names(match) : lastModified > date('if-unmodified-since')) return { status: 412 };
  if (noneMatch ? names(noneMatch.replaceAll('W/', '')) : lastModified <= date('if-modified-since')) {
    return { status: 304 };
  }

  const whole = { status: 200, part: { offset: 0, size } } as const;
  if (ifRange !== undefined && ifRange !== etag && ifRange !== new Date(lastModified).toUTCString()) return whole;
  // A server may ignore a range, and this one does for several at once or a malformed one.
  const [, first, last] = /^bytes=(\d*)-(\d*)$/i.exec(range) ?? [];
  if ((!first && !last) || (first && last && Number(first) > Number(last)) || size === 0) return whole;

  const offset = first ? Number(first) : Math.max(0, size - Number(last));
  const end = first && last ? Math.min(size, Number(last) + 1) : size;
  return offset < end ? { status: 206, part: { offset, size: end - offset } } : { status: 416 };
}

function list(header: string): string[] {
  return header.split(',').map((item) => item.trim());
}
