/**
 * The part of a revision for a controller's children, or for a `follow` that names several objects. A pass may read
 * only some of those objects, so the part lists each one's digest: `+<member ID>:<digest>,…`.
 */
import { hash } from '../../resources/json.ts';

/** The revision is in every signal and in the memo. Above this number of objects, the part is one hash of the list. */
const MAX_LISTED = 40;

type Member = readonly [id: string, digest: string];

export function memberId(key: string): string {
  return hash(key);
}

export function listedPart(members: readonly Member[]): string {
  const entries = members.map((member) => member.join(':')).sort();
  return entries.length > MAX_LISTED ? hash(entries) : `+${entries.join()}`;
}

/** Returns the digests by member ID, or undefined if the part does not list them. */
export function membersIn(part: string | undefined): Map<string, string> | undefined {
  if (!part?.startsWith('+')) return undefined;
  return new Map(Array.from(part.matchAll(/(\w+):([^,]+)/g), ([, id = '', digest = '']) => [id, digest]));
}
