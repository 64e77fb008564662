/**
 * How an object shows its health to GitOps tools: with the conditions that kstatus reads, or with an annotation.
 *
 * Guarantees: the same health always gives the same marks, so repeating a report writes nothing.
 * Assumes: only the lifecycle writes these condition types and this annotation.
 */
import { withCondition, type Condition } from './conditions.ts';
import { deepEqual, isRecord } from './json.ts';

/** This annotation holds the phase, reason and message as JSON, while the object is blocked, waiting or retrying. */
export const STATUS = 'kube-steward.io/status';

/** The `status.observedGeneration` that a CRD gives a new object. Without a status, kstatus would call it healthy. */
export const NOT_OBSERVED = -1;

/** How the lifecycle shows an object's health on the object. See a controller's `conditions`. */
export type HealthStyle = true | 'abnormal' | 'annotation';

/** `Withdrawn` is for an object that is no longer managed, or that only waits for other finalizers. */
export type Health =
  | { phase: 'Converged' }
  | { phase: 'Withdrawn' }
  | { phase: 'Blocked' | 'Waiting' | 'Retrying'; reason: string; message: string };

/** The parts of an object that the lifecycle maintains. */
export interface HealthMarks {
  annotation?: string | undefined;
  conditions: Condition[];
  /** Absent if the CRD has no `status.observedGeneration`, or if the controller sets that field. */
  observedGeneration?: number | undefined;
  /** The controller sets `status.observedGeneration`, but the field still has the CRD's default. */
  placeholder?: boolean | undefined;
}

const ABNORMAL = ['Stalled', 'Reconciling'];

export function usesConditions(style: HealthStyle | false | undefined): style is true | 'abnormal' {
  return style === true || style === 'abnormal';
}

/** Separates the conditions that the lifecycle maintains from all others. Anything but a list has neither. */
export function splitConditions(style: HealthStyle, conditions: unknown): { ours: Condition[]; others: unknown[] } {
  const types: unknown[] = style === true ? [...ABNORMAL, 'Ready'] : ABNORMAL;
  const isOurs = (condition: unknown): condition is Condition => isRecord(condition) && types.includes(condition.type);
  const all: unknown[] = Array.isArray(conditions) ? conditions : [];
  return { ours: all.filter(isOurs), others: all.filter((condition) => !isOurs(condition)) };
}

/** Whether the lifecycle and the CRD's default may have written all of this status. */
export function holdsOnlyMarks(style: HealthStyle, status: unknown): status is { conditions?: unknown } {
  if (!isRecord(status)) return false;
  const { conditions, observedGeneration, ...rest } = status;
  const marked = conditions !== undefined || observedGeneration !== undefined;
  return marked && Object.keys(rest).length === 0 && splitConditions(style, conditions).others.length === 0;
}

/** Returns the marks that show this health. `generation` is the one that the pass acted on. */
export function marksFor(
  style: HealthStyle,
  health: Health,
  current: HealthMarks,
  { generation, now }: { generation: number | undefined; now: number },
): HealthMarks {
  if (style === 'annotation') {
    // Health checks that cannot parse JSON rely on the order of these keys.
    const trouble = 'reason' in health && { phase: health.phase, reason: health.reason, message: health.message };
    return { conditions: [], annotation: trouble ? JSON.stringify(trouble) : undefined };
  }
  if (health.phase === 'Withdrawn') {
    // `Ready=True` stays, because another installation that has taken the object over may never write it again.
    const conditions = current.conditions.filter(({ type, status }) => type === 'Ready' && status === 'True');
    return { ...current, conditions };
  }
  const conditions = conditionsFor(style, health).flatMap((condition) => {
    const earlier = current.conditions.filter(({ type }) => type === condition.type);
    return withCondition(earlier, { ...condition, observedGeneration: generation }, now);
  });
  return { conditions, observedGeneration: current.observedGeneration === undefined ? undefined : generation };
}

/** Whether the marks need no change to show this health. */
export function isShown(style: HealthStyle, health: Health, current: HealthMarks, generation?: number): boolean {
  // The time ends up only in marks that differ anyway.
  return deepEqual(current, marksFor(style, health, current, { generation, now: 0 }));
}

function conditionsFor(style: HealthStyle, health: Health): Omit<Condition, 'lastTransitionTime'>[] {
  const ifReady = (condition: Omit<Condition, 'type' | 'lastTransitionTime'>) =>
    style === true ? [{ type: 'Ready', ...condition }] : [];
  if (!('reason' in health)) return ifReady({ status: 'True', reason: 'Converged', message: '' });
  const { phase, reason, message } = health;
  const type = phase === 'Blocked' ? 'Stalled' : 'Reconciling';
  return [...ifReady({ status: 'False', reason, message }), { type, status: 'True', reason, message }];
}
