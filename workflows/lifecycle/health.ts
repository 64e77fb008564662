/**
 * Keeps the health that an object shows equal to its phase, for a controller that has `conditions`.
 *
 * Guarantees: a report costs a step only if the marks have to change, and it never fails a pass. A controller's own
 * status writes never remove the marks, so a broken object does not look healthy in between.
 * Assumes: nothing but the pass changes the marks while it runs.
 */
import { log } from '@temporalio/workflow';
import type { HealthReport, ObjectHealth } from '../../activities/kubernetes/health.ts';
import {
  holdsOnlyMarks,
  isShown,
  marksFor,
  splitConditions,
  usesConditions,
  type Health,
} from '../../resources/health.ts';
import { isRecord } from '../../resources/json.ts';
import { kindKey } from '../../resources/kind.ts';
import type { Resource } from '../../resources/object.ts';
import type { Controller } from '../api/controller.ts';
import type { ClusterSteps } from './cluster-service.ts';
import type { State } from './protocol.ts';

const IN_PROGRESS: Health = { phase: 'Waiting', reason: 'Progressing', message: 'a pass is running' };

export type ReportOutcome = 'reported' | 'refused' | 'failed';

/** Returns undefined if the state says nothing about health, as when another pass follows at once. */
export function healthOf({ phase, reason = '', message = '' }: State): Health | undefined {
  if (phase === 'Converged') return { phase };
  return phase === 'Blocked' || phase === 'Waiting' || phase === 'Retrying' ? { phase, reason, message } : undefined;
}

/** @param found The marks that the pass found on the object. Without them, the step is always taken. */
export async function showHealth(
  cluster: ClusterSteps,
  { kind, conditions: style }: Controller,
  report: Omit<HealthReport, 'style'>,
  found?: ObjectHealth,
): Promise<ReportOutcome> {
  if (!style) return 'reported';
  if (found && isShown(style, report.health, found.marks, report.generation)) return 'reported';

  const result = await cluster.health({ kind: kindKey(kind), style, ...report });
  if (!result) return 'failed';
  if (result.refusal === undefined) return 'reported';
  log.warn('the object cannot show its health', { error: result.refusal });
  return 'refused';
}

/**
 * Rewrites a controller's patch of its object's status, so that it does not make the object look healthy before the
 * pass has ended. Returns the patch, and updates `found` to the marks that the patch leaves.
 */
export function withMarks(
  status: object,
  object: Resource<{ status?: unknown }>,
  found: ObjectHealth,
  now: number,
): object {
  const { style } = found;
  if (!usesConditions(style)) return status;
  const patch: Record<string, unknown> = { ...status };
  if (found.marks.observedGeneration !== undefined) delete patch.observedGeneration;

  const before = isRecord(object.status) ? object.status : {};
  const { conditions = before.conditions, observedGeneration = before.observedGeneration } = patch;
  // Once the controller has observed a generation, kstatus takes the conditions for the verdict on that generation.
  const observes = observedGeneration !== before.observedGeneration && found.readsConditions;
  if (observes)
    found.marks = marksFor(style, IN_PROGRESS, found.marks, { generation: object.metadata.generation, now });

  if (observes || patch.conditions || (patch.conditions === null && found.marks.conditions.length > 0)) {
    patch.conditions = [...splitConditions(style, conditions).others, ...found.marks.conditions];
  }
  return patch;
}

/** Returns the object as a controller's `cares` gets it, so that a new report starts no pass. */
export function withoutMarks({ conditions: style }: Controller, object: Resource<{ status?: unknown }>): Resource {
  const { status, ...rest } = object;
  if (!usesConditions(style) || !isRecord(status)) return object;
  if (holdsOnlyMarks(style, status)) return rest;
  const conditions = splitConditions(style, status.conditions).others;
  return { ...rest, status: { ...status, conditions, observedGeneration: undefined } } as Resource;
}
