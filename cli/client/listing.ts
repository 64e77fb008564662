/** Lists resources from Temporal's index and from the cluster. It queries no workflow. */
import { NotInstalledError } from '../../activities/kubernetes/discovery.ts';
import { messageOf } from '../../resources/errors.ts';
import { refOf } from '../../resources/object.ts';
import { readEnvironment } from '../../workers/config/environment.ts';
import { GRPC, hasCode } from '../../workers/temporal/client.ts';
import { resourcesQuery } from '../../workers/temporal/search-attributes.ts';
import type { Controller } from '../../workflows/api/controller.ts';
import { NAMESPACE_ATTRIBUTE, type Phase, type State } from '../../workflows/lifecycle/protocol.ts';
import { manages } from '../../workflows/lifecycle/revision.ts';
import { stateIn } from './memo.ts';
import { findController, targetOf, type Target } from './names.ts';
import { note } from './output.ts';
import type { Session } from './session.ts';

export interface Entry extends Target {
  /** Absent if it has no workflow. */
  state?: State | undefined;
}

export interface ListFilter {
  controllers: readonly Controller[];
  /** Default: all. It does not bear on cluster-scoped kinds. */
  namespace?: string | undefined;
  phases?: readonly Phase[] | undefined;
  /** The other namespaces instead. */
  outside?: boolean;
}

/** What `[controller]`, `-n` and `-A` come to. */
export function filterOf({ program, scope, options }: Session, type: string | undefined): ListFilter {
  const namespace = options.allNamespaces ? undefined : scope.namespace;
  if (type !== undefined) return { controllers: [findController(program.controllers, type)], namespace };
  // Whoever says `--all -n shop` does not mean the cluster's scaling groups too.
  const controllers = program.controllers.filter(({ kind }) => !scope.explicit || kind.scope === 'Namespaced');
  return { controllers, namespace };
}

/** Every resource, with a workflow or without, in the order of their IDs. */
export async function listResources(session: Session, filter: ListFilter): Promise<Entry[]> {
  const listing = filter.phases ? Promise.resolve([]) : listObjects(session, filter);
  const [objects, workflows] = await Promise.all([
    listing.catch((error: unknown) => ({ error })),
    listWorkflows(session, filter),
  ]);
  if (Array.isArray(objects)) return inOrder([...objects, ...workflows]);
  note(`Resources that have no workflow are left out: ${messageOf(objects.error)}`);
  return workflows;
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
  return inOrder(entries);
}

export async function countWorkflows(session: Session, filter: ListFilter): Promise<number> {
  const counting = session.askTemporal((client) => client.workflow.count(queryOf(session, filter)));
  return (await counting.catch(ifNeverRan))?.count ?? 0;
}

function queryOf({ program }: Session, { controllers, namespace, phases, outside }: ListFilter): string {
  const query = resourcesQuery(
    program.name,
    controllers.map(({ name }) => name),
    phases,
  );
  if (namespace === undefined) return query;
  const [attribute, value] = [NAMESPACE_ATTRIBUTE.name, JSON.stringify(namespace)];
  // A cluster-scoped resource lacks the attribute. `!=` still matches it on Elasticsearch, but not on SQL.
  if (outside) return `${query} AND ${attribute} IS NOT NULL AND ${attribute} != ${value}`;
  return `${query} AND (${attribute} = ${value} OR ${attribute} IS NULL)`;
}

/** Until Steward has first run, Temporal does not know its search attributes. */
function ifNeverRan(error: unknown): undefined {
  if (hasCode(error, GRPC.INVALID_ARGUMENT) && /search attribute/i.test(messageOf(error))) return undefined;
  throw error;
}

/** The objects that the controllers would select, going by the settings that this process sees. */
export async function listObjects(session: Session, { controllers, namespace }: ListFilter): Promise<Target[]> {
  const list = async (controller: Controller) => {
    const setup = { settings: controller.settings?.(readEnvironment(process.env)), missing: [] };
    const targets: Target[] = [];
    await session.askCluster(async (api, signal) => {
      for await (const { items } of api.pages(controller.kind, { namespace }, signal)) {
        const managed = items.filter((object) => manages(controller, setup, { object }));
        targets.push(...managed.map(({ metadata }) => targetOf(controller, metadata)));
      }
    });
    return targets;
  };
  const ifAbsent = (error: unknown) => (error instanceof NotInstalledError ? [] : Promise.reject(error));
  return (await Promise.all(controllers.map((controller) => list(controller).catch(ifAbsent)))).flat();
}

/** Of two with the same ID, the later stays. */
function inOrder(entries: readonly Entry[]): Entry[] {
  const byId = new Map(entries.map((entry) => [entry.workflowId, entry]));
  return [...byId.values()].sort((a, b) => (a.workflowId < b.workflowId ? -1 : 1));
}
