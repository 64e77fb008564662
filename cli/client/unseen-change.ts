/**
 * Finds the changes that no pass has seen, by comparing the revision in a workflow's memo with that of the live objects.
 *
 * Guarantees: only a change that would start a pass counts, because the revision is computed as the dispatcher does it.
 * Assumes: the state was read no later than the objects. Otherwise a change in between may be reported, but not missed.
 */
import type { ControllerConfig } from '../../resources/controller-config.ts';
import { deepEqual } from '../../resources/json.ts';
import { displayName, isDeleting, refOf } from '../../resources/object.ts';
import { followsOf, type Controller, type Follow } from '../../workflows/api/controller.ts';
import type { State } from '../../workflows/lifecycle/protocol.ts';
import * as revision from '../../workflows/lifecycle/revision.ts';
import { readingEach, type FollowedReader } from './followed.ts';
import type { Target } from './names.ts';
import type { LiveObject } from './objects.ts';
import { readLastConfig } from './runs.ts';
import type { Session } from './session.ts';

export interface UnseenChange {
  /** Such as `the object was edited`. */
  description: string;
  deletion?: boolean;
}

/** @param live Undefined if the object does not exist. */
export async function findUnseenChange(
  session: Session,
  { controller, workflowId }: Target,
  state: State,
  live: LiveObject | undefined,
  readFollowed = readingEach(session, controller),
): Promise<UnseenChange | undefined> {
  if (!live) return { description: 'the object was deleted', deletion: true };
  const { uid, resourceVersion } = live.parsed.object.metadata;
  if (state.uid !== uid) return { description: `the object was ${state.uid === undefined ? 'created' : 'recreated'}` };

  const deployment = await session.deployment();
  // A change of labels can take an object out of scope without changing its revision.
  if (deployment.record && live.unmanaged && resourceVersion !== state.resourceVersion) {
    return { description: 'the object is no longer managed' };
  }

  const config = deployment.configOf(controller);
  const change = await compare(controller, config, state, live, readFollowed);
  if (!change && (!deployment.record || hasOwnPart(state, controller, config, live))) return undefined;

  // A revision covers the settings. Passes may have had others than these: during a rolling update, or without a record.
  const readUsed = () => readLastConfig(session, workflowId);
  const used = (await session.cached(`config of ${controller.name}`, readUsed)) ?? (await readUsed());
  if (!used || deepEqual(revision.sharedConfig(used), config)) return change;
  const otherChange = await compare(controller, used, state, live, readFollowed);
  return otherChange ?? (deployment.record && { description: "the deployment's settings changed" });
}

function hasOwnPart(state: State, controller: Controller, config: ControllerConfig, { parsed }: LiveObject): boolean {
  try {
    return revision.splitRevision(state.revision)[0] === revision.ownPart(controller, config, parsed);
  } catch {
    return false;
  }
}

async function compare(
  controller: Controller,
  config: ControllerConfig,
  state: State,
  live: LiveObject,
  readFollowed: FollowedReader,
): Promise<UnseenChange | undefined> {
  const { parsed } = live;
  const [ownPart, ...followedParts] = revision.splitRevision(state.revision);
  const follows = followsOf(controller);
  const edited =
    isDeleting(parsed.object) && state.phase !== 'Deleting'
      ? { description: 'the object is being deleted', deletion: true }
      : { description: 'the object was edited' };
  const written = ownPart === revision.UNKNOWN_PART || parsed.object.metadata.resourceVersion !== state.resourceVersion;
  if (written && !hasOwnPart(state, controller, config, live)) return edited;

  let targets: revision.Targets[];
  try {
    targets = follows.map((follow) => revision.targetsOf(follow, config, parsed));
  } catch {
    // The controller's code throws for this object, so no pass has handled it as it is now.
    return edited;
  }

  for (const [index, follow] of follows.entries()) {
    const part = await readFollowed(follow, targets[index]);
    if (part !== undefined && part !== followedParts[index]) return { description: describe(follow, targets[index]) };
  }
  return undefined;
}

function describe({ kind, label, byOwner, all }: Follow, target: revision.Targets): string {
  if (all || typeof target !== 'string') return `the ${kind.plural} that it ${byOwner ? 'owns' : 'follows'} changed`;
  const ref = refOf(target);
  return `${label ? `the ${kind.plural} with the label ${label}=${ref.name}` : displayName(kind, ref)} changed`;
}

/** Returns what to show of a state: it is not `Converged` while there is a change that no pass has seen. */
export function withChange(state: State, change: UnseenChange | undefined): { state: State; unseenChange?: string } {
  // In these phases a pass may be running, and the memo gets the revision that a pass has seen only when it ends.
  if (!change || state.phase === 'Reconciling' || (state.phase === 'Deleting' && !state.reason && !change.deletion)) {
    return { state };
  }
  const unseenChange = `${change.description}, and the change has not been seen yet`;
  if (state.phase !== 'Converged') return { state, unseenChange };
  const phase = change.deletion ? 'Deleting' : 'Reconciling';
  return { state: { ...state, phase, reason: 'ChangeNotSeen', message: unseenChange }, unseenChange };
}
