/** Lists objects in parts, each of which fits into one step's result and one step's time. */
import { StaleError } from '../../resources/errors.ts';
import type { Kind } from '../../resources/kind.ts';
import type { ParsedObject } from '../../resources/object.ts';
import { MAX_PAYLOAD, sizeOf } from '../../resources/payload.ts';
import { hasStatus } from './api-error.ts';
import { isKindAbsent, type KubernetesClient, type Selection } from './client.ts';
import { parseWithDigest } from './parse.ts';

const MAX_BYTES = MAX_PAYLOAD / 2;
const MAX_PAGES = 4;

/** The last part is a plain list. Any other has the token with which to ask for the next. */
export type ListPart = ParsedObject[] | { items: ParsedObject[]; next: string };

export async function listPart(
  api: KubernetesClient,
  kind: Kind,
  { from, ...selection }: Selection & { from?: string | undefined },
  signal: AbortSignal,
): Promise<ListPart> {
  const items: ParsedObject[] = [];
  let [next, bytes, pages] = [from, 0, 0];
  try {
    for await (const page of api.pages(kind, selection, signal, from)) {
      const parsed = page.items.map((raw) => parseWithDigest(kind, raw));
      bytes += sizeOf(parsed);
      if (bytes > MAX_BYTES && next && items.length > 0) return { items, next };
      if (bytes > MAX_BYTES && parsed.length > 1) {
        const pageSize = Math.ceil((parsed.length * MAX_BYTES) / bytes / 2);
        return await listPart(api, kind, { ...selection, pageSize, from: next }, signal);
      }
      items.push(...parsed);
      next = page.metadata.continue;
      if (next && ++pages === MAX_PAGES) return { items, next };
    }
  } catch (error) {
    if (hasStatus(error, 410)) throw new StaleError(`the list of ${kind.plural} expired before its end`);
    if (!isKindAbsent(error)) throw error;
  }
  return items;
}
