/**
 * Looks after one controller's resources on behalf of its policies. It starts a pass of a policy when one of its
 * members has news, and it releases the members of a policy that is gone.
 *
 * Guarantees: the resources are watched only while a policy names the controller, or has left something behind.
 * Releasing a member does not need the controller of the policies to be running.
 * Assumes: it is told of each change of the policies. Every replica does all of this, which only repeats some signals.
 */
import pMap from 'p-map';
import { decide } from '../../activities/change-policy/decide.ts';
import { writeNotes, type Member } from '../../activities/change-policy/member.ts';
import { isNews, isReleased, withoutLeftovers } from '../../activities/change-policy/news.ts';
import type { Roster } from '../../activities/change-policy/policy-activities.ts';
import { listPolicies, type Policy } from '../../activities/change-policy/policy.ts';
import { hasStatus } from '../../activities/kubernetes/api-error.ts';
import { pause } from '../../lib/async.ts';
import { backoff } from '../../resources/backoff.ts';
import { memberCountOf, POLICY_CONTROLLER } from '../../resources/change-policy/kind.ts';
import type { ControllerConfig } from '../../resources/controller-config.ts';
import { MINUTE, SECOND } from '../../resources/duration.ts';
import { messageOf } from '../../resources/errors.ts';
import { deepEqual } from '../../resources/json.ts';
import type { Controller } from '../../workflows/api/controller.ts';
import type { ProcessHost } from '../runtime/host.ts';
import { Mirror } from './mirror.ts';
import type { Waker } from './waker.ts';

const PARALLEL_WRITES = 4;
/** A decision looks at every member. A larger policy decides less often, and so takes no more of the processor. */
const DECISION_GAP = { forEachMember: 1, most: 5 * SECOND };

export class Membership {
  readonly #controller: Controller;
  readonly #config: ControllerConfig;
  readonly #host: ProcessHost;
  readonly #waker: Waker;
  /** In the order of their names. */
  #policies: readonly Policy[] = [];
  #mirror: Mirror | undefined;
  #cleanup: 'idle' | 'running' | 'due again' = 'idle';

  constructor(controller: Controller, config: ControllerConfig, host: ProcessHost, waker: Waker) {
    this.#controller = controller;
    this.#config = config;
    this.#host = host;
    this.#waker = waker;
  }

  roster(notOlderThan: string | undefined, signal: AbortSignal): Promise<Roster> {
    return this.#watch().roster(notOlderThan, signal);
  }

  setPolicies(policies: readonly Policy[]): void {
    const specs = (all: readonly Policy[]) => all.map(({ uid, generation }) => [uid, generation]);
    const isEdited = !deepEqual(specs(policies), specs(this.#policies));
    this.#policies = policies;
    if (!isEdited) return;
    this.#watch();
    // A pass that is running may have listed the other policies before the edit.
    if (this.#mirror?.synced) for (const policy of policies) this.#wake(policy, 'the policies have changed');
    void this.#cleanUp();
  }

  /** Looks for what a policy has left behind while this process was not running. */
  async lookForLeftovers(): Promise<void> {
    const { kind } = this.#controller;
    const namespace = this.#controller.namespace?.(this.#config.settings);
    // A program that has never been given the permission has no members either.
    const listing = this.#host.kubernetes().versionsOf(kind, { namespace }, this.#host.signal);
    if (await listing.catch(() => undefined)) this.#watch();
  }

  #watch(): Mirror {
    return (this.#mirror ??= new Mirror(this.#controller, this.#config, this.#host, {
      onChange: (before, after) => this.#onChange(before, after),
      onListed: () => this.#review(),
    }));
  }

  #onChange(before: Member | undefined, after: Member | undefined): void {
    for (const policy of this.#policies) {
      if (isNews(policy, before, after)) this.#wake(policy, `${(after ?? before)?.key} has changed`);
    }
    if (this.#policies.length === 0 || (after && this.#needsCleanup(after))) void this.#cleanUp();
  }

  /** Makes up for the changes that no watch has seen, without starting a pass that has nothing to do. */
  #review(): void {
    if (!this.#mirror?.synced) return;
    const [{ members }, policies] = [this.#mirror, this.#policies];
    for (const policy of policies) {
      if (policy.problem !== undefined) continue;
      const { status, updates } = decide({ policy, policies, members, now: Date.now() });
      const isShown = deepEqual({ ...policy.status, ...status }, policy.status);
      if (!policy.isObserved || !isShown || updates.length > 0) this.#wake(policy, 'its members have changed');
    }
    void this.#cleanUp();
  }

  #wake({ name, status }: Policy, reason: string): void {
    const gap = Math.min(memberCountOf(status) * DECISION_GAP.forEachMember, DECISION_GAP.most);
    this.#waker.wake(POLICY_CONTROLLER, { name }, reason, gap);
  }

  #needsCleanup(member: Member): boolean {
    return withoutLeftovers(member, this.#policies) !== undefined || isReleased(member, this.#policies);
  }

  async #cleanUp(): Promise<void> {
    const { log, signal } = this.#host;
    const wasIdle = this.#cleanup === 'idle';
    this.#cleanup = 'due again';
    if (!wasIdle) return;

    for (let failures = 0; this.#cleanup === 'due again' && !signal.aborted;) {
      this.#cleanup = 'running';
      try {
        await this.#releaseMembers();
        failures = 0;
      } catch (error) {
        log.warn({ error: messageOf(error) }, 'could not release the members of a change policy; will try again');
        [this.#cleanup, failures] = ['due again', failures + 1];
      }
      await pause(backoff(failures + 1, SECOND, 5 * MINUTE), signal);
    }
    this.#cleanup = 'idle';
    if (this.#policies.length > 0 || !this.#mirror?.synced || this.#mirror.members.some(({ record }) => record)) return;
    this.#mirror.stop();
    this.#mirror = undefined;
  }

  async #releaseMembers(): Promise<void> {
    const { name, kind } = this.#controller;
    const { claimed, signal } = this.#host;
    const members = this.#mirror?.members.filter((member) => this.#needsCleanup(member)) ?? [];
    if (members.length === 0 || this.#config.observeOnly || !(await claimed.waitUntilPassing(signal))) return;

    // The watch of the policies may lag behind that of the members.
    const api = this.#host.kubernetes();
    const policies = await listPolicies(api, name, signal);
    async function removeLeftovers(member: Member): Promise<void> {
      const notes = withoutLeftovers(member, policies);
      if (notes) await writeNotes(api, kind, member, notes, signal).catch(ignoreChanged);
    }
    for (const member of members) {
      if (isReleased(member, policies)) this.#waker.wake(name, member, 'a change policy has released it');
    }
    await pMap(members, removeLeftovers, { concurrency: PARALLEL_WRITES });
  }
}

/** The watch reports the member again. */
function ignoreChanged(error: unknown): void {
  if (!hasStatus(error, 409) && !hasStatus(error, 404)) throw error;
}
