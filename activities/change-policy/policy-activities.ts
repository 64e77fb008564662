/**
 * The activities through which a policy's workflow decides, and tells its members. They run in the program that has
 * the members' controller, because only that program knows the members, and may read them.
 *
 * Guarantees: a verdict is written only if the member is as the decision saw it.
 */
import pMap from 'p-map';
import { ChangePolicy, type PolicyStatus } from '../../resources/change-policy/kind.ts';
import { StaleError } from '../../resources/errors.ts';
import { deepEqual } from '../../resources/json.ts';
import { apiVersionOf, type Kind } from '../../resources/kind.ts';
import type { Call } from '../call.ts';
import { isNotFound } from '../kubernetes/api-error.ts';
import { classified } from '../kubernetes/classify-error.ts';
import type { KubernetesClient } from '../kubernetes/client.ts';
import { retryOnConflict } from '../kubernetes/guarded-write.ts';
import { decide, fingerprintOf, type Decision, type Update } from './decide.ts';
import { memberOf, writeNotes, type Member } from './member.ts';
import { listPolicies } from './policy.ts';
import type { CheckResult } from './soak.ts';

const PARALLEL_WRITES = 8;

/** Says where a step runs. */
export interface Owner {
  program: string;
  controller: string;
}

export interface EvaluateInput extends Owner {
  /** The policy as the pass has read it. */
  policy: { name: string; uid: string; generation?: number | undefined; status?: PolicyStatus | undefined };
  results?: CheckResult[] | undefined;
}

export interface Refusal {
  /** Names the field that is wrong. */
  refusal: string;
  /** A deployment may end the refusal, even if the policy is not edited. */
  awaitsDeployment?: boolean;
}

/** `now` is the time of the decision. */
export type Evaluation = Refusal | (Decision & { refusal?: undefined; now: number });

export interface Roster {
  members: Member[];
  /** The newest resourceVersion that has been seen among them. */
  version: string | undefined;
}

export interface PolicyContext {
  api: KubernetesClient;
  kindOf(this: void, controller: string): Kind;
  /** Returns why this program cannot hold the controller's changes, or undefined if it can. */
  refusalFor(this: void, controller: string): string | undefined;
  rosterOf(this: void, controller: string, notOlderThan: string | undefined, signal: AbortSignal): Promise<Roster>;
  /** Returns the name of the program that runs the controller. It tries the `likely` one first. */
  locate(this: void, controller: string, likely: string | undefined): Promise<string | undefined>;
}

export function createPolicyActivities({ api, kindOf, refusalFor, rosterOf, locate }: PolicyContext) {
  async function notifyOne(kind: Kind, policy: string, { seen, verdict, ...ref }: Update, call: Call) {
    const raw = await api.get(kind, ref, call.signal);
    const member = raw && memberOf(raw);
    if (!member || fingerprintOf(member, policy) !== seen) return;
    call.checkDeadline();
    const notes = { record: member.record, verdicts: { ...member.verdicts, [policy]: verdict } };
    await writeNotes(api, kind, member, notes, call.writeSignal).catch((error: unknown) => {
      if (!isNotFound(error, ref.name)) throw error;
    });
  }

  return {
    async locate({ controller, lastKnown }: { controller: string; lastKnown?: string | undefined }) {
      // After the loss of Temporal's database, no program can be found for a moment.
      return { program: (await locate(controller, lastKnown)) ?? lastKnown };
    },

    async evaluate(input: EvaluateInput, call: Call): Promise<Evaluation> {
      const { program, controller, policy: read, results } = input;
      const refusal = refusalFor(controller);
      if (refusal) return { refusal: `spec.controller: ${refusal}`, awaitsDeployment: true };
      const policies = await classified(`list ${ChangePolicy.plural}`, listPolicies(api, controller, call.signal));
      const policy = policies.find(({ uid }) => uid === read.uid);
      if (!policy || policy.generation !== read.generation || !deepEqual(policy.status, read.status ?? {}))
        throw new StaleError(`ChangePolicy ${read.name} has changed since the pass read it`);
      if (policy.problem !== undefined) return { refusal: policy.problem };

      const kind = kindOf(controller);
      if (kind.scope === 'Cluster' && policy.namespacesField)
        return { refusal: `${policy.namespacesField}: it selects nothing, because a ${kind.kind} has no namespace` };

      const roster = rosterOf(controller, policy.status.observedVersion, call.signal);
      const { members, version } = await classified(`list ${kind.plural}`, roster);
      const now = Date.now();
      const decision = decide({ policy, policies, members, results, now });

      const { observedVersion } = policy.status;
      const about = { program, apiVersion: apiVersionOf(kind), resource: kind.plural };
      const status = { ...decision.status, members: about, observedVersion };
      // The version alone is not worth a write.
      if (!deepEqual(status, policy.status)) status.observedVersion = version;
      return { ...decision, status, now };
    },

    async notify(input: Owner & { policy: string; updates: Update[] }, call: Call): Promise<void> {
      const kind = kindOf(input.controller);
      const write = (update: Update) => retryOnConflict(() => notifyOne(kind, input.policy, update, call));
      const writes = pMap(input.updates, write, { concurrency: PARALLEL_WRITES, stopOnError: false });
      await classified(`annotate ${kind.plural}`, writes.catch(firstError));
    },
  };
}

/** One member that cannot be written must not keep the others from getting their verdicts. */
function firstError(error: unknown): never {
  throw error instanceof AggregateError ? error.errors[0] : error;
}
