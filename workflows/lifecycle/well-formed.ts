import { BlockedError } from '../../resources/errors.ts';
import type { Kind } from '../../resources/kind.ts';
import { displayName, isDeleting, type ParsedObject, type Resource } from '../../resources/object.ts';

/**
 * Returns the object for a controller's code to use. A malformed object blocks the pass.
 *
 * The exception is the pass's own object while it is being deleted. Cleanup gets the valid fields, and is blocked only
 * if it reads an invalid one. If those were simply omitted, cleanup might find nothing to delete, and leak.
 */
export function wellFormed<Body>(kind: Kind<Body>, parsed: ParsedObject, isOwn: boolean): Resource<Body> {
  if (parsed.flaw === undefined) return parsed.object as Resource<Body>;
  const { object, flaw, salvaged } = parsed;
  const problem = `${displayName(kind, object.metadata)} is malformed: ${flaw}`;
  if (!isOwn || !isDeleting(object)) throw new BlockedError('Malformed', problem);

  const block = (needed: string): never => {
    const advice = 'Correct it with kubectl edit, or remove the finalizer there to delete the object without cleanup';
    throw new BlockedError('Malformed', `${problem}. Its cleanup needs ${needed}. ${advice}`);
  };
  if (!salvaged) return block('the whole object');

  const usable = { ...(JSON.parse(JSON.stringify(salvaged.body)) as object), ...object };
  for (const path of salvaged.malformed) {
    const parent = path.slice(0, -1).reduce<object>((inner, key) => Reflect.get(inner, key) as object, usable);
    Object.defineProperty(parent, path.at(-1) ?? '', { enumerable: true, get: () => block(path.join('.')) });
  }
  return usable as Resource<Body>;
}
