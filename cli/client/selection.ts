/** Resolves a command line to resources: those that it names, or those that `--all` or `-l` selects. */
import { CommandError, EXIT } from './exit.ts';
import { filterOf, nothingFound, type Entry, type ListFilter } from './listing.ts';
import { note } from './output.ts';
import { listResources } from './resources.ts';
import type { Session } from './session.ts';
import { namedTargets } from './targets.ts';
import type { CommonOptions } from './verb.ts';

/** Whether the resources are selected with `--all` or `-l`, and not named. */
export function isSelection({ all, selector }: CommonOptions): boolean {
  return all === true || selector !== undefined;
}

/** Builds the filter of a selection, whose only argument is an optional controller. */
export function selectionFilter(session: Session, [type, ...excess]: readonly string[]): ListFilter {
  if (excess.length > 0 || type?.includes('/')) {
    const flag = session.options.all ? '--all' : '-l';
    throw new CommandError(EXIT.usage, `${flag} takes a controller or nothing, not the names of resources`);
  }
  return filterOf(session, type);
}

interface SelectionRules extends Pick<ListFilter, 'optional'> {
  /** `--all` succeeds if there are no resources. A selector that matches nothing is always an error. */
  allMayBeEmpty?: boolean;
}

/** Only a selected resource has a `state`. A named one is not looked up, and need not exist. */
export async function chooseTargets(
  session: Session,
  words: readonly string[],
  { optional, allMayBeEmpty }: SelectionRules = {},
): Promise<Entry[]> {
  if (!isSelection(session.options)) {
    if (words.length > 0) return namedTargets(session, words);
    throw new CommandError(EXIT.usage, 'name a resource, as kind/name or by its workflow ID, or pass -l or --all');
  }
  const filter = { ...selectionFilter(session, words), optional };
  const entries = await listResources(session, filter);
  if (entries.length > 0) return entries;
  if (!allMayBeEmpty || filter.selector !== undefined) throw new CommandError(EXIT.notFound, nothingFound(filter));
  note(nothingFound(filter));
  return [];
}
