import { BlockedError } from '../../resources/errors.ts';
import type { Kind } from '../../resources/kind.ts';
import { displayName, isDeleting, type ParsedObject, type Resource } from '../../resources/object.ts';

/**
 * The object of a reading, for a controller's code. A malformed one blocks the pass.
 *
 * The exception is a pass's own object while it is being deleted. Its clean-up gets the fields that fit, and is blocked
 * only if it uses one that does not. Leaving those out would not do: the clean-up might find nothing to delete, and leak.
 */
export function wellFormed<Body>(kind: Kind<Body>, reading: ParsedObject, isOwn: boolean): Resource<Body> {
  if (reading.flaw === undefined) return reading.object as Resource<Body>;
  const { object, flaw, salvaged } = reading;
  const problem = `${displayName(kind, object.metadata)} is malformed: ${flaw}`;
  if (!isOwn || !isDeleting(object)) throw new BlockedError('Malformed', problem);

  const refuse = (needed: string): never => {
    const wayOut =
      'Correct it with kubectl edit, or remove the finalizer there to delete the object without a clean-up';
    throw new BlockedError('Malformed', `${problem}. Its clean-up needs ${needed}. ${wayOut}`);
  };
  if (!salvaged) return refuse('all of it');

  const usable = { ...(JSON.parse(JSON.stringify(salvaged.body)) as object), ...object };
  for (const path of salvaged.malformed) {
    const parent = path.slice(0, -1).reduce<object>((inner, key) => Reflect.get(inner, key) as object, usable);
    Object.defineProperty(parent, path.at(-1) ?? '', { enumerable: true, get: () => refuse(path.join('.')) });
  }
  return usable as Resource<Body>;
}
