import type { Zod } from './kind.ts';

/** A standard Kubernetes status condition (`metav1.Condition`). */
export interface Condition {
  /** What the condition is about, such as `Ready`. An object has one condition of each type. */
  type: string;
  /** Whether the condition holds. */
  status: 'True' | 'False' | 'Unknown';
  /** One CamelCase word that explains the status, for programs. */
  reason: string;
  /** The explanation for people. */
  message: string;
  /** When `status` last changed, in RFC 3339 format. `withCondition` sets it. */
  lastTransitionTime: string;
  /** The `metadata.generation` that the controller saw when it set the condition. */
  observedGeneration?: number | undefined;
}

/** Returns the schema of a list of conditions, for use in a kind's `status`. */
export function conditionsSchema(z: Zod) {
  return z.array(
    z.object({
      type: z.string(),
      status: z.enum(['True', 'False', 'Unknown']),
      reason: z.string(),
      message: z.string(),
      lastTransitionTime: z.string().meta({ format: 'date-time' }),
      observedGeneration: z.int().optional(),
    }),
  );
}

/** Returns the condition of this type, or undefined if there is none. */
export function findCondition(conditions: readonly Condition[] | undefined, type: string): Condition | undefined {
  return conditions?.find((condition) => condition.type === type);
}

/**
 * Returns a copy of the list with this condition added, or replaced in place. The transition time changes only if the
 * status does, and is then `now`, in epoch milliseconds. Use `pass.now` for that.
 */
export function withCondition(
  conditions: readonly Condition[] | undefined,
  condition: Omit<Condition, 'lastTransitionTime'>,
  now: number,
): Condition[] {
  const all = conditions ?? [];
  const earlier = findCondition(all, condition.type);
  // Go clients keep only whole seconds, and would see a more precise time as a change.
  const lastTransitionTime =
    earlier?.status === condition.status
      ? earlier.lastTransitionTime
      : new Date(now).toISOString().replace(/\.\d+/, '');
  const next = { ...condition, lastTransitionTime };
  return earlier ? all.map((one) => (one === earlier ? next : one)) : [...all, next];
}
