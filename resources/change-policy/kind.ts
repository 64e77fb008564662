/** The kind ChangePolicy. It is part of the engine, because the pass of any controller may have to read it. */
import type { z as zod } from 'zod';
import { defineKind, type Zod } from '../kind.ts';
import type { ResourceOf } from '../object.ts';
import { withRules } from '../validation-rule.ts';

export const POLICY_CONTROLLER = 'change-policy';
/** The reason of a resource whose change a policy holds. */
export const AWAITING_ROLLOUT = 'AwaitingRollout';

export const PHASES = [
  'Idle',
  'Progressing',
  'Soaking',
  'AwaitingApproval',
  'AwaitingWindow',
  'Paused',
  'Halted',
] as const;

const DURATION = /^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h|d))+)$/;
const NAME = /^[a-z0-9]([a-z0-9-]*[a-z0-9])?$/;

const duration = (z: Zod) => z.string().max(32).regex(DURATION);
const name = (z: Zod) => z.string().max(63).regex(NAME);

function labelSelector(z: Zod) {
  const expression = z.object({
    key: z.string().min(1),
    operator: z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist']),
    values: z.array(z.string()).optional(),
  });
  return z.object({
    matchLabels: z.record(z.string(), z.string()).optional(),
    matchExpressions: z.array(expression).optional(),
    namespaces: z.array(name(z)).min(1).optional().describe('Selects only resources in these namespaces.'),
  });
}

function wave(z: Zod) {
  const query = z.object({ name: name(z), prometheus: z.string().min(1).max(4096).describe('A PromQL query.') });
  return z.object({
    name: name(z),
    selector: labelSelector(z).optional().describe('Default: all the members that no earlier wave selects.'),
    soak: duration(z).optional().describe('How long the changed members must stay converged before the next wave.'),
    verify: z.array(query).max(10).optional().describe('Each query must return samples, none of them 0 or NaN.'),
    approval: z.boolean().optional().describe('Whether a person must approve the changes of this wave.'),
    maxConcurrent: withRules(z.union([z.int(), z.string().max(4)]), {
      rule: "type(self) == int ? self >= 1 : self.matches('^([1-9][0-9]?|100)%$')",
      message: 'must be a number of at least 1, or a percentage from 1% to 100%',
    })
      .optional()
      .describe('How many changes may be under way, as a number or a percentage of the wave. Default: no limit.'),
  });
}

function spec(z: Zod) {
  const window = z.object({
    cron: z.string().max(128).describe('When the window opens, as five fields of cron.'),
    duration: duration(z),
    timeZone: z.string().max(64).optional().describe('An IANA time zone. Default: UTC.'),
  });
  return z.object({
    controller: name(z).describe('The controller whose changes the policy holds.'),
    selector: labelSelector(z).optional().describe("Default: all of the controller's resources."),
    namespaces: z.array(name(z)).min(1).optional().describe('Limits the policy to resources in these namespaces.'),
    waves: withRules(z.array(wave(z)).max(20), {
      rule: 'self.all(a, self.exists_one(b, a.name == b.name))',
      message: 'two waves have the same name',
    })
      .optional()
      .describe('A resource is in the first wave that selects it, or else in a last wave named rest.'),
    maxFailures: z.int().min(0).optional().describe('With more failed changes, the policy halts. Default: 0.'),
    timeout: duration(z).optional().describe('How long one change may take to converge. Default: 30m.'),
    windows: z.array(window).max(20).optional().describe('When changes may start. Default: always.'),
    paused: z.boolean().optional().describe('While this is true, no change starts.'),
  });
}

/** Times are epoch milliseconds. Each `id` that is a number, and each `ticket`, comes from `status.sequence`. */
function rollout(z: Zod) {
  const verification = z.object({
    wave: z.string(),
    /** A hash of the queries, and of the changes that they were run after. */
    subject: z.string(),
    result: z.enum(['Passed', 'Failed', 'NoAnswer', 'Invalid']),
    message: z.string().optional(),
    at: z.int(),
    /** Until the queries pass again, the wave's changes with a ticket up to this one count as failed. */
    failedUpTo: z.int().optional(),
    /** When the queries passed again after a failure. The soak starts over at that time. */
    recoveredAt: z.int().optional(),
  });
  return z.object({
    id: z.int(),
    startedAt: z.int(),
    /** The wave that has started, and has not finished. */
    wave: z.string().optional(),
    /** Asks the members of the waves before this one to look at the cluster again. The last one names no wave. */
    rollCall: z.object({ id: z.int(), wave: z.string().optional() }).optional(),
    /** The last approval that was given, while it holds. */
    approval: z.object({ id: z.string(), wave: z.string(), salt: z.int() }).optional(),
    /** Makes the ID of the next approval differ from all earlier ones. */
    salt: z.int(),
    verifications: z.array(verification).optional(),
    /** The permits that have been decided on, and have not been seen on their members yet. */
    issuing: z
      .array(z.object({ uid: z.string(), request: z.int(), ticket: z.int(), wave: z.string(), generation: z.int() }))
      .optional(),
  });
}

function status(z: Zod) {
  const count = z.int();
  return z.object({
    phase: z.enum(PHASES).optional(),
    message: z.string().optional().describe('What the policy is doing, or waiting for.'),
    waves: z
      .array(
        z.object({ name: z.string(), total: count, pending: count, inProgress: count, done: count, failed: count }),
      )
      .optional(),
    pendingApproval: z
      .object({
        id: z.string().describe('The value of the annotation kube-steward.io/approve that gives this approval.'),
        wave: z.string(),
        changes: z.array(z.object({ from: z.string(), to: z.string() })),
        omitted: count.optional().describe('How many more changes the approval is for.'),
      })
      .optional(),
    members: z
      .object({ program: z.string(), apiVersion: z.string(), resource: z.string() })
      .optional()
      .describe('The program that runs the controller, and the type of its resources.'),
    rollout: rollout(z).optional().describe("Steward's own record of the unfinished rollout."),
    sequence: count.optional().describe('The last number that the policy has used to put its decisions in order.'),
    observedVersion: z.string().optional().describe('The newest resourceVersion among the members that it has seen.'),
  });
}

export const ChangePolicy = defineKind({
  group: 'kube-steward.io',
  versions: ['v1alpha1'],
  kind: 'ChangePolicy',
  plural: 'changepolicies',
  scope: 'Cluster',
  optional: true,
  // A typing mistake would release every held change. One in a new policy holds none, and can be corrected.
  schema: (z) =>
    withRules(z.object({ spec: spec(z), status: status(z).optional() }), {
      rule: '!has(oldSelf.status) || !has(oldSelf.status.members) || self.spec.controller == oldSelf.spec.controller',
      // No `fieldPath`: before Kubernetes 1.28, Helm and kubectl refuse a CRD that has one.
      message: 'spec.controller cannot change once the policy has found its controller',
    }),
  crd: {
    columns: [
      { name: 'Controller', jsonPath: '.spec.controller' },
      { name: 'Phase', jsonPath: '.status.phase' },
      { name: 'Message', jsonPath: '.status.message' },
      { name: 'Approval', jsonPath: '.status.pendingApproval.id', priority: 1 },
    ],
  },
});
export type ChangePolicy = ResourceOf<typeof ChangePolicy>;

/** Returns how many members the policy had at its last decision. */
export function memberCountOf(status: PolicyStatus | undefined): number {
  return (status?.waves ?? []).reduce((sum, { total }) => sum + total, 0);
}

export type PolicySpec = ChangePolicy['spec'];
export type PolicyStatus = NonNullable<ChangePolicy['status']>;
export type PolicyPhase = (typeof PHASES)[number];
export type LabelSelector = zod.infer<ReturnType<typeof labelSelector>>;
export type Rollout = NonNullable<PolicyStatus['rollout']>;
export type Verification = NonNullable<Rollout['verifications']>[number];
