/**
 * What `PassRunner` does around `runReconcile`, for a pass that has no workflow: nothing signals, cancels or observes it.
 *
 * Guarantees: the object gets the same conditions and Warning Events, and the state the same requeue, as in a workflow.
 */
import { objectReferenceOf } from '../../../resources/event.ts';
import { kindKey } from '../../../resources/kind.ts';
import { displayName, isDeleting, REQUESTED_AT, type Ref } from '../../../resources/object.ts';
import type { Controller } from '../../../workflows/api/controller.ts';
import { clusterService } from '../../../workflows/lifecycle/cluster-service.ts';
import { healthOf, showHealth } from '../../../workflows/lifecycle/health.ts';
import { NOT_MANAGED, type State } from '../../../workflows/lifecycle/protocol.ts';
import { ReadSet } from '../../../workflows/lifecycle/read-set.ts';
import { runReconcile } from '../../../workflows/lifecycle/reconcile.ts';
import { decideRequeue, idleStateOf, resultOfError } from '../../../workflows/lifecycle/requeue.ts';
import { manages } from '../../../workflows/lifecycle/revision.ts';
import { createServiceClient } from '../../../workflows/lifecycle/steps.ts';
import type { NodeRuntime } from './node-runtime.ts';
import type { PassOutcome } from './types.ts';

interface EndedPass {
  outcome: PassOutcome;
  error?: unknown;
  state: State;
}

export async function takePass(controller: Controller, ref: Ref, before: State, node: NodeRuntime): Promise<EndedPass> {
  const cluster = createServiceClient(clusterService, { runtime: node.lifecycle });
  const lookup = { controller: controller.name, kind: kindKey(controller.kind), ref, ahead: [] };
  const initial = await cluster.open({ ...lookup, style: controller.conditions });
  const { setup: config, reading: parsed, readAt, health: marks } = initial;
  const skipped = (reason: string | undefined, message: string | undefined): EndedPass => ({
    outcome: { type: 'skipped', reason, message },
    state: { ...before, nextPassAt: undefined, approval: undefined },
  });

  if (!config || !parsed) return skipped('Gone', `${displayName(controller.kind, ref)} does not exist`);
  if (!manages(controller, config, parsed))
    return skipped(NOT_MANAGED, `the controller ${controller.name} does not select it`);
  const idle = idleStateOf(controller, parsed.object);
  if (idle) return skipped(idle.reason, idle.message);

  const requestedAt = parsed.object.metadata.annotations?.[REQUESTED_AT];
  const forced = before.forced === true || (requestedAt !== undefined && requestedAt !== before.requestedAt);
  const during: State = { ...before, requestedAt, forced, approval: undefined };
  const memory = { state: during, update: (changes: Partial<State>) => void Object.assign(during, changes) };
  const readSet = new ReadSet(controller, config, parsed, readAt);
  let poll: number | undefined;
  const settled = await node.settle(async (runtime) => {
    if (parsed.flaw === undefined) poll = controller.poll?.(parsed.object, config.settings);
    return runReconcile({ controller, config, readSet, initial, forced, memory, steps: { runtime } });
  });

  const error: unknown = settled.status === 'rejected' ? settled.reason : undefined;
  const result = settled.status === 'rejected' ? resultOfError(error) : settled.value;
  const { state, outcome } = decideRequeue(during, result, { now: node.lifecycle.now(), poll });
  const { reason, message = '' } = state;
  if (reason && (outcome === 'blocked' || outcome === 'failed')) {
    await cluster.event({ about: objectReferenceOf(parsed.object), type: 'Warning', reason, message });
  }
  const health = isDeleting(parsed.object) && outcome === 'converged' ? undefined : healthOf(state);
  if (health && marks) {
    const { uid, generation } = readSet.own.object.metadata;
    await showHealth(cluster, controller, { ref, uid, generation, health }, marks);
  }
  return { outcome: { type: result.type, reason, message: state.message }, error, state };
}
