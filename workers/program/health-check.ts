/** What is particular to a kind in the checks that `health-checks` prints. It is data, so that it fits any language. */

/** The keys that lead to a field, such as `['spec', 'version']`. */
export type FieldPath = readonly [string, ...string[]];

/**
 * A test of an object.
 *
 * - `condition`: the object has this condition, with this status and reason. A condition whose `observedGeneration` is
 *   not the object's generation does not count.
 * - `has`: the object has this field.
 * - `field`: the field exists, and equals the strings and fields in `equals` joined together. Missing ones are empty.
 */
export type HealthTest =
  | { condition: string; status: 'True' | 'False'; reason?: string }
  | { has: FieldPath }
  | { field: FieldPath; equals: readonly (string | FieldPath)[] }
  | { not: HealthTest }
  | { all: readonly [HealthTest, ...HealthTest[]] }
  | { any: readonly [HealthTest, ...HealthTest[]] };

/** Tells Argo CD and Flux what the lifecycle's own conditions and annotation cannot say about an object. */
export interface HealthCheck {
  /** Holds once a pass has succeeded. Default with `conditions: true`: the condition `Ready` is `True`. */
  ready?: HealthTest;
  /** Holds if the object has failed in a way that does not block its passes. Default: never. */
  failed?: HealthTest;
  /** Limits the check to some objects, such as those that the controller `selects`. The others count as healthy. */
  appliesTo?: HealthTest;
}
