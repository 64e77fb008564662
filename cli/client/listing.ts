/** Lists workflows from Temporal's visibility store, without querying any of them. */
import type { Page, RawObject } from '../../activities/kubernetes/client.ts';
import { NotInstalledError } from '../../activities/kubernetes/discovery.ts';
import { messageOf } from '../../resources/errors.ts';
import { refOf } from '../../resources/object.ts';
import { GRPC, hasCode } from '../../workers/temporal/client.ts';
import { resourcesQuery } from '../../workers/temporal/search-attributes.ts';
import type { Controller } from '../../workflows/api/controller.ts';
import { NAMESPACE_ATTRIBUTE, type Phase, type State } from '../../workflows/lifecycle/protocol.ts';
import { stateIn } from './memo.ts';
import { findController, type Target } from './names.ts';
import type { Session } from './session.ts';

export interface Entry extends Target {
  /** Undefined if the resource has no workflow. */
  state?: State | undefined;
  /** Describes a change that no pass has seen. */
  unseenChange?: string | undefined;
  /** The objects could not be read, so there may be an unseen change. */
  unchecked?: true;
  /** Why the deployment gives the object no workflow. */
  unmanaged?: string | undefined;
}

export type WorkflowEntry = Entry & { state: State };

export interface ListFilter {
  controllers: readonly Controller[];
  /** Default: all. Cluster-scoped kinds ignore it. */
  namespace?: string | undefined;
  phases?: readonly Phase[] | undefined;
  /** A label selector for the objects. */
  selector?: string | undefined;
  /** The list does without this server if it fails, and says so in a note. A selector always needs the cluster. */
  optional?: 'cluster' | 'temporal' | undefined;
  /** Looks for unseen changes, which takes a list of each followed kind. */
  checkChanges?: boolean;
  /** Selects every namespace except `namespace`. */
  outside?: boolean;
}

/** Builds the filter from the `[controller]` argument, `-n`, `-A` and `-l`. */
export function filterOf({ program, scope, options }: Session, type: string | undefined): ListFilter {
  const namespace = options.allNamespaces ? undefined : scope.namespace;
  const { selector } = options;
  if (type !== undefined) return { controllers: [findController(program.controllers, type)], namespace, selector };
  // A user who types `--all -n shop` does not mean to include cluster-scoped resources.
  const controllers = program.controllers.filter(({ kind }) => !scope.explicit || kind.scope === 'Namespaced');
  return { controllers, namespace, selector };
}

export function nothingFound({ controllers, namespace, selector, phases }: ListFilter): string {
  const where =
    namespace && controllers.some(({ kind }) => kind.scope === 'Namespaced') ? ` in namespace ${namespace}` : '';
  const labelled = selector === undefined ? '' : ` with the labels ${selector}`;
  return `No resources found${where}${labelled}${phases ? ` that are ${phases.join(' or ')}` : ''}.`;
}

export async function listWorkflows(session: Session, filter: ListFilter): Promise<WorkflowEntry[]> {
  if (filter.controllers.length === 0) return [];
  const entries: WorkflowEntry[] = [];
  const executions = session.temporal.list(queryOf(session, filter), { call: (action) => session.askTemporal(action) });
  try {
    for await (const { execution, type, memo } of executions) {
      const workflowId = execution?.workflowId ?? '';
      const controller = filter.controllers.find(({ name }) => name === type?.name);
      const state = stateIn(memo);
      const ref = state.ref ?? refOf(workflowId.slice(workflowId.indexOf('/') + 1));
      if (controller) entries.push({ controller, ref, workflowId, state });
    }
  } catch (error) {
    ifNeverRan(error);
  }
  return sortedById(entries);
}

export async function countWorkflows(session: Session, filter: ListFilter): Promise<number> {
  const counting = session.askTemporal((client) => client.workflow.count(queryOf(session, filter)));
  return (await counting.catch(ifNeverRan))?.count ?? 0;
}

function queryOf({ program }: Session, { controllers, namespace, phases, outside }: ListFilter): string {
  const names = controllers.map(({ name }) => name);
  const query = resourcesQuery(program.name, names, phases);
  if (namespace === undefined) return query;
  const [attribute, value] = [NAMESPACE_ATTRIBUTE.name, JSON.stringify(namespace)];
  // A cluster-scoped resource lacks the attribute. `!=` still matches it on Elasticsearch, but not on SQL.
  if (outside) return `${query} AND ${attribute} IS NOT NULL AND ${attribute} != ${value}`;
  return `${query} AND (${attribute} = ${value} OR ${attribute} IS NULL)`;
}

/** Temporal rejects the query until Steward has run once and registered its search attributes. */
function ifNeverRan(error: unknown): undefined {
  if (hasCode(error, GRPC.INVALID_ARGUMENT) && /search attribute/i.test(messageOf(error))) return undefined;
  throw error;
}

/** Maps a list one page at a time, so that it is never all in memory. A kind that is not installed has no objects. */
export async function flatMapObjects<T>(pages: AsyncIterable<Page>, map: (object: RawObject) => T[]): Promise<T[]> {
  const results: T[] = [];
  try {
    for await (const { items } of pages) results.push(...items.flatMap(map));
  } catch (error) {
    if (!(error instanceof NotInstalledError)) throw error;
  }
  return results;
}

/** If two entries have the same workflow ID, the later one is kept. */
export function sortedById<T extends Target>(entries: readonly T[]): T[] {
  const byId = new Map(entries.map((entry) => [entry.workflowId, entry]));
  return [...byId.values()].sort((a, b) => (a.workflowId < b.workflowId ? -1 : 1));
}
