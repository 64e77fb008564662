/** Reads, follows and edits one ChangePolicy, with the cluster alone. */
import { setTimeout as sleep } from 'node:timers/promises';
import { hasChangePolicies, policyOf, type Policy } from '../../../activities/change-policy/policy.ts';
import type { RawObject } from '../../../activities/kubernetes/client.ts';
import { ChangePolicy, POLICY_CONTROLLER, type PolicySpec } from '../../../resources/change-policy/kind.ts';
import { formatDuration, SECOND } from '../../../resources/duration.ts';
import { messageOf } from '../../../resources/errors.ts';
import { findCondition, type Condition } from '../../../resources/conditions.ts';
import { kindId } from '../../../resources/kind.ts';
import { suspensionOf, type Resource } from '../../../resources/object.ts';
import { CommandError, EXIT, isOutage } from '../../client/exit.ts';
import type { Session } from '../../client/session.ts';

const POLL_INTERVAL = SECOND / 4;

export type LivePolicy = Policy & {
  isPaused: boolean;
  /** Why the status may not describe the policy as it is now. */
  outdated: string | undefined;
  /** The reason, if the policy itself gets no passes. */
  suspended: string | undefined;
};

/** Also accepts the names that `get` and kubectl print. */
export function policyNameOf([word = '']: readonly string[]): string {
  return word.replace(/^change-?polic(y|ies)(\.kube-steward\.io)?\//i, '');
}

export async function readPolicy(session: Session, name: string): Promise<LivePolicy> {
  const raw = await session.askCluster((api, signal) => api.get(ChangePolicy, { name }, signal));
  if (raw) return livePolicyOf(raw);
  if (await session.askCluster(hasChangePolicies))
    throw new CommandError(EXIT.notFound, `ChangePolicy ${name} does not exist`);
  const remedy = `"steward crds --controllers ${POLICY_CONTROLLER}" prints it`;
  throw new CommandError(EXIT.notFound, `the CRD ${kindId(ChangePolicy)} is not installed; ${remedy}`);
}

export async function patchPolicy(session: Session, { name, uid }: LivePolicy, patch: Patch): Promise<LivePolicy> {
  const body = { ...patch, metadata: { ...patch.metadata, uid } };
  return livePolicyOf(await session.askCluster((api, signal) => api.patch(ChangePolicy, { name }, body, { signal })));
}

interface Patch {
  metadata?: { annotations: Record<string, string> };
  spec?: { paused: boolean };
}

/**
 * Calls `check` with the policy, again and again, and returns its first result. It waits through an outage.
 * @param missed Completes "after <timeout>,".
 */
export async function followPolicy<T>(
  session: Session,
  first: LivePolicy,
  missed: string,
  check: (policy: LivePolicy) => Promise<T | undefined> | T | undefined,
): Promise<T> {
  const { timeout } = session.options;
  const deadline = Date.now() + timeout;
  for (let [policy, isFirst] = [first, true]; ; isFirst = false) {
    const isLast = Date.now() >= deadline;
    try {
      if (!isFirst) policy = await readPolicy(session, first.name);
      if (policy.uid !== first.uid) throw new CommandError(EXIT.notFound, `ChangePolicy ${first.name} was recreated`);
      if (policy.suspended !== undefined)
        throw new CommandError(EXIT.suspended, `${missed}, because the policy is suspended: ${policy.suspended}`);
      const result = await check(policy);
      if (result !== undefined) return result;
    } catch (error) {
      if (isLast || !isOutage(error)) throw error;
      session.noteOnce(`Still trying: ${messageOf(error)}`);
    }
    if (isLast) throw new CommandError(EXIT.timeout, `after ${formatDuration(timeout)}, ${missed}; ${stateOf(policy)}`);
    await sleep(POLL_INTERVAL);
  }
}

/** Returns text such as `it is Soaking: wave canary: verifying`. */
export function stateOf({ outdated, status: { phase, message } }: LivePolicy): string {
  return outdated ?? `it is ${phase}: ${message}`;
}

/** Returns whether `--grace` has passed since this call. A shorter `--timeout` ends it too. */
export function startGrace({ grace, timeout }: { grace: number; timeout: number }): () => boolean {
  const endsAt = Date.now() + Math.min(grace, timeout);
  return () => Date.now() >= endsAt;
}

function livePolicyOf(raw: RawObject): LivePolicy {
  const policy = policyOf(raw);
  const { spec, status, metadata } = raw as Resource<{ spec?: PolicySpec; status?: { conditions?: Condition[] } }>;
  return {
    ...policy,
    isPaused: spec?.paused === true,
    outdated: whyOutdated(policy, status?.conditions),
    suspended: suspensionOf(metadata),
  };
}

/** A pass that fails observes the generation too, but leaves the phase of an earlier pass. */
function whyOutdated({ isObserved, status }: Policy, conditions: Condition[] | undefined): string | undefined {
  const ready = findCondition(conditions, 'Ready');
  if (!isObserved) return `the controller ${POLICY_CONTROLLER} has not looked at its current spec`;
  if (ready?.reason === 'PassFailed') return `its last pass failed: ${ready.message}`;
  if (status.phase === undefined || (status.phase === 'Idle' && ready?.status !== 'True'))
    return `it is not ready${ready?.message ? `, but was last ${ready.reason}: ${ready.message}` : ''}`;
  return undefined;
}
