/** Lists workflows from Temporal's visibility store and objects from the cluster, without querying any workflow. */
import { hasStatus } from '../../activities/kubernetes/api-error.ts';
import type { Page, RawObject } from '../../activities/kubernetes/client.ts';
import { NotInstalledError } from '../../activities/kubernetes/discovery.ts';
import { messageOf } from '../../resources/errors.ts';
import { refOf } from '../../resources/object.ts';
import { readEnvironment } from '../../workers/config/environment.ts';
import { GRPC, hasCode } from '../../workers/temporal/client.ts';
import { resourcesQuery } from '../../workers/temporal/search-attributes.ts';
import type { Controller } from '../../workflows/api/controller.ts';
import { NAMESPACE_ATTRIBUTE, type Phase, type State } from '../../workflows/lifecycle/protocol.ts';
import { manages } from '../../workflows/lifecycle/revision.ts';
import { CommandError, EXIT, isOutage } from './exit.ts';
import { stateIn } from './memo.ts';
import { findController, targetOf, type Target } from './names.ts';
import { note } from './output.ts';
import type { Session } from './session.ts';

export interface Entry extends Target {
  /** Undefined if the resource has no workflow. */
  state?: State | undefined;
}

export interface ListFilter {
  controllers: readonly Controller[];
  /** Default: all. Cluster-scoped kinds ignore it. */
  namespace?: string | undefined;
  phases?: readonly Phase[] | undefined;
  /** A label selector for the objects. */
  selector?: string | undefined;
  /** The list does without this server if it fails, and says so in a note. A selector always needs the cluster. */
  optional?: 'cluster' | 'temporal' | undefined;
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

export function nothingFound({ controllers, namespace, selector }: ListFilter): string {
  const where =
    namespace && controllers.some(({ kind }) => kind.scope === 'Namespaced') ? ` in namespace ${namespace}` : '';
  return `No resources found${where}${selector === undefined ? '' : ` with the labels ${selector}`}.`;
}

/** Lists every resource, whether or not it has a workflow, sorted by workflow ID. */
export async function listResources(session: Session, filter: ListFilter): Promise<Entry[]> {
  const { phases, selector, optional } = filter;
  const workflows = await listWorkflows(session, filter).catch((error: unknown) => {
    if (optional !== 'temporal' || !isOutage(error)) throw error;
    note(`This shell's settings decide which objects are managed: ${messageOf(error)}`);
    return [];
  });
  const objects = await listObjects(session, filter).catch((error: unknown) => {
    if (optional !== 'cluster' || selector !== undefined) throw error;
    note(`Resources that have no workflow are left out: ${messageOf(error)}`);
    return [];
  });
  const labelled = new Set(objects.map(({ workflowId }) => workflowId));
  return sortedById([
    ...objects.filter(({ managed }) => managed && !phases),
    ...workflows.filter(({ workflowId }) => selector === undefined || labelled.has(workflowId)),
  ]);
}

export async function listWorkflows(session: Session, filter: ListFilter): Promise<Entry[]> {
  if (filter.controllers.length === 0) return [];
  const entries: Entry[] = [];
  const executions = session.temporal.list(queryOf(session, filter), (action) => session.askTemporal(action));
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

/** Lists the objects, and says which of them the controllers would select with this process's settings. */
async function listObjects(session: Session, { controllers, namespace, selector }: ListFilter) {
  const list = async (controller: Controller) => {
    const config = { settings: controller.settings?.(readEnvironment(process.env)), missing: [] };
    const select = (object: RawObject) => [
      { ...targetOf(controller, object.metadata), managed: manages(controller, config, { object }) },
    ];
    return session.askCluster((api, signal) =>
      flatMapObjects(api.pages(controller.kind, { namespace, labelSelector: selector }, signal), select).catch(
        (error: unknown) => {
          throw selector !== undefined && hasStatus(error, 400)
            ? new CommandError(EXIT.usage, `-l: ${error.message}`)
            : error;
        },
      ),
    );
  };
  return (await Promise.all(controllers.map(list))).flat();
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
function sortedById(entries: readonly Entry[]): Entry[] {
  const byId = new Map(entries.map((entry) => [entry.workflowId, entry]));
  return [...byId.values()].sort((a, b) => (a.workflowId < b.workflowId ? -1 : 1));
}
