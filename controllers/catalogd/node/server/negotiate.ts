import type { IncomingHttpHeaders } from 'node:http';
import type { Extent } from '../../../../activities/registry/extents.ts';

export interface Representation {
  etag: string;
  /** In epoch milliseconds, rounded to a whole second. */
  lastModified: number;
  size: number;
}

export type Answer = { status: 200 | 206; part: Extent } | { status: 304 | 412 | 416 };

/** A range request is never compressed, because two replicas may have compressed the content differently. */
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

/** Evaluates the conditional and range headers, in the order of RFC 9110, section 13.2.2. */
export function negotiate(headers: IncomingHttpHeaders, { etag, lastModified, size }: Representation): Answer {
  const date = (name: string) => Date.parse(String(headers[name]));
  const matches = (tags: string) => list(tags).some((tag) => tag === '*' || tag === etag);
  const { 'if-match': match, 'if-none-match': noneMatch, 'if-range': ifRange, range = '' } = headers;

  if (match ? !matches(match) : lastModified > date('if-unmodified-since')) return { status: 412 };
  if (noneMatch ? matches(noneMatch.replaceAll('W/', '')) : lastModified <= date('if-modified-since')) {
    return { status: 304 };
  }

  const whole = { status: 200, part: { offset: 0, size } } as const;
  if (ifRange !== undefined && ifRange !== etag && ifRange !== new Date(lastModified).toUTCString()) return whole;
  // The RFC lets a server ignore a range. This server ignores multiple ranges and malformed ones.
  const [, first, last] = /^bytes=(\d*)-(\d*)$/i.exec(range) ?? [];
  if ((!first && !last) || (first && last && Number(first) > Number(last)) || size === 0) return whole;

  const offset = first ? Number(first) : Math.max(0, size - Number(last));
  const end = first && last ? Math.min(size, Number(last) + 1) : size;
  return offset < end ? { status: 206, part: { offset, size: end - offset } } : { status: 416 };
}

function list(header: string): string[] {
  return header.split(',').map((item) => item.trim());
}
