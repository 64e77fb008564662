/** Joins workflows with their objects, so that a resource's state takes account of changes that no pass has seen. */
import type { RawObject } from '../../activities/kubernetes/client.ts';
import { messageOf } from '../../resources/errors.ts';
import type { Controller } from '../../workflows/api/controller.ts';
import type { State } from '../../workflows/lifecycle/protocol.ts';
import { Deployment } from './deployment.ts';
import { isOutage } from './exit.ts';
import { listingOnce } from './followed.ts';
import { listWorkflows, sortedById, type Entry, type ListFilter, type WorkflowEntry } from './listing.ts';
import { targetOf, type Target } from './names.ts';
import { listObjects, liveObjectOf } from './objects.ts';
import { findRun } from './runs.ts';
import type { Session } from './session.ts';
import { findObject } from './targets.ts';
import { findUnseenChange, withChange } from './unseen-change.ts';

/** Lists every resource, whether or not it has a workflow, sorted by workflow ID. */
export async function listResources(session: Session, filter: ListFilter): Promise<Entry[]> {
  const { controllers, phases, selector, optional, checkChanges } = filter;
  const { deployment, workflows } = await askTemporal(session, filter);

  const list = async (controller: Controller) => {
    const own = workflows.filter((entry) => entry.controller === controller);
    if (own.length === 0 && (phases || !deployment.runs(controller))) return [];
    return joinObjects(session, deployment, controller, own, filter).catch((error: unknown) => {
      if (optional !== 'cluster' || selector !== undefined) throw error;
      const lacking = checkChanges
        ? 'Unseen changes, and resources that have no workflow,'
        : 'Resources that have no workflow';
      session.noteOnce(`${lacking} are left out: ${messageOf(error)}`);
      return own.map((entry): Entry => ({ ...entry, unchecked: true }));
    });
  };
  const entries = (await Promise.all(controllers.map(list))).flat();
  return sortedById(entries.filter((entry) => isInPhases(entry, phases)));
}

export function isInPhases({ state }: Entry, phases: ListFilter['phases']): boolean {
  return !phases || (state !== undefined && phases.includes(state.phase));
}

async function askTemporal(session: Session, filter: ListFilter) {
  // An unseen change moves a resource from `Converged` to one of these phases.
  const moved = filter.phases?.some((phase) => phase === 'Reconciling' || phase === 'Deleting');
  const phases = filter.phases && moved ? [...filter.phases, 'Converged' as const] : filter.phases;
  try {
    const [deployment, workflows] = await Promise.all([
      session.deployment(),
      listWorkflows(session, { ...filter, phases }),
    ]);
    return { deployment, workflows };
  } catch (error) {
    if (filter.optional !== 'temporal' || !isOutage(error)) throw error;
    session.noteOnce(`This shell's settings decide which objects are managed: ${messageOf(error)}`);
    return { deployment: new Deployment(undefined, session.env, session.temporal.namespace), workflows: [] };
  }
}

async function joinObjects(
  session: Session,
  deployment: Deployment,
  controller: Controller,
  workflows: readonly WorkflowEntry[],
  { namespace, selector, checkChanges }: ListFilter,
): Promise<Entry[]> {
  const objects = (await listObjects(session, deployment, controller, { namespace, labelSelector: selector })).map(
    (live) => ({ target: targetOf(controller, live.parsed.object.metadata), live }),
  );
  const byId = new Map(objects.map(({ target, live }) => [target.workflowId, live]));
  const readFollowed = listingOnce(session, controller, namespace);
  const checked = workflows
    .filter(({ workflowId }) => selector === undefined || byId.has(workflowId))
    .map(async (entry) => {
      if (!checkChanges) return entry;
      const change = await findUnseenChange(session, entry, entry.state, byId.get(entry.workflowId), readFollowed);
      return { ...entry, ...withChange(entry.state, change) };
    });
  return sortedById([
    ...objects.flatMap(({ target, live }) => (live.unmanaged ? [] : target)),
    ...(await Promise.all(checked)),
  ]);
}

/** Reads one resource directly. If it has a workflow, this does without the cluster if need be. */
export async function readResource(session: Session, target: Target): Promise<Entry> {
  const run = await findRun(session, target.workflowId);
  if (run?.status !== 'RUNNING') return target;
  try {
    return { ...target, ...(await checkState(session, target, run.state, await findObject(session, target))) };
  } catch (error) {
    session.noteOnce(`Unseen changes are left out: ${messageOf(error)}`);
    return { ...target, state: run.state, unchecked: true };
  }
}

/** Returns what to show of a workflow's state, given its object, which is undefined if it does not exist. */
export async function checkState(session: Session, target: Target, state: State, object: RawObject | undefined) {
  const live = object && liveObjectOf(await session.deployment(), target.controller, object);
  return withChange(state, await findUnseenChange(session, target, state, live));
}
