/**
 * The activities through which a member's workflow asks for permits, and reports how its passes end.
 *
 * Guarantees: the record is written only if it is as the pass last knew it, so a late attempt undoes nothing. If the
 * policies cannot be read, the change is held.
 */
import type { ChangeRecord } from '../../resources/change-policy/annotations.ts';
import { ChangePolicy, POLICY_CONTROLLER } from '../../resources/change-policy/kind.ts';
import { recordAfter, type EndedPass } from '../../resources/change-policy/report.ts';
import { messageOf, StaleError } from '../../resources/errors.ts';
import { deepEqual } from '../../resources/json.ts';
import type { Kind } from '../../resources/kind.ts';
import { displayName, type Ref } from '../../resources/object.ts';
import type { Call } from '../call.ts';
import { hasStatus } from '../kubernetes/api-error.ts';
import { classified } from '../kubernetes/classify-error.ts';
import type { KubernetesClient } from '../kubernetes/client.ts';
import { NotInstalledError } from '../kubernetes/discovery.ts';
import { retryOnConflict } from '../kubernetes/guarded-write.ts';
import { answer, exemptionOf, type Answer, type Ask, type Hold } from './ask.ts';
import { memberOf, writeNotes, type Member } from './member.ts';
import { listPolicies, type Policy } from './policy.ts';

export interface MemberInput {
  controller: string;
  ref: Ref;
  uid: string;
  /** The record as the pass last knew it. */
  known?: ChangeRecord | undefined;
}

export interface MemberContext {
  api: KubernetesClient;
  kindOf(this: void, controller: string): Kind;
  /** Whether a worker takes the tasks of this policy's workflow. */
  isRunning(this: void, policy: string): Promise<boolean>;
}

export function createMemberActivities({ api, kindOf, isRunning }: MemberContext) {
  /** Changes the record in the way that `next` says, which is asked again after each conflict. */
  function update<T extends Answer>(input: MemberInput, call: Call, next: (member: Member) => T): Promise<T> {
    const kind = kindOf(input.controller);
    const name = displayName(kind, input.ref);
    const attempt = async () => {
      const raw = await api.get(kind, input.ref, call.signal);
      if (raw?.metadata.uid !== input.uid) throw new StaleError(`${name} is gone`);
      const member = memberOf(raw);
      const result = next(member);
      if (deepEqual(result.record, member.record)) return result;
      if (member.record?.version !== input.known?.version) throw new StaleError(`the change of ${name} has moved on`);
      await writeNotes(api, kind, member, { record: result.record, verdicts: member.verdicts }, call.writeSignal);
      return result;
    };
    return classified(`record the change of ${name}`, retryOnConflict(attempt));
  }

  async function withPolicies(input: MemberInput & Ask, call: Call, decide: (policies: Policy[]) => Promise<Answer>) {
    const listing = listPolicies(api, input.controller, call.signal).catch((error: unknown) => {
      if (hasStatus(error, 403) || error instanceof NotInstalledError) return messageOf(error);
      throw error;
    });
    const policies = await classified(`list ${ChangePolicy.plural}`, listing);
    if (typeof policies === 'string') {
      return { record: input.known, hold: exemptionOf(input.known, input) ? undefined : unreadable(policies) };
    }
    if (policies.length === 0 && !input.known) return {};

    const result = await decide(policies);
    if (!result.hold?.policy || (await isRunning(result.hold.policy))) return result;
    const why = `for the controller ${POLICY_CONTROLLER}, which is not running`;
    return { ...result, hold: { ...result.hold, type: 'undecided', why } satisfies Hold };
  }

  return {
    ask(input: MemberInput & Ask, call: Call): Promise<Answer> {
      const decide = (policies: Policy[]) =>
        update(input, call, (member) => answer(member, policies, input, Date.now()));
      return withPolicies(input, call, decide);
    },

    /** Returns what `ask` would, but writes nothing. */
    preview(input: MemberInput & Ask, call: Call): Promise<Answer> {
      const kind = kindOf(input.controller);
      return withPolicies(input, call, async (policies) => {
        const raw = await classified(`get ${displayName(kind, input.ref)}`, api.get(kind, input.ref, call.signal));
        // A manifest's object has only the labels that its kind lists, so the live one says more about its policies.
        const planned = call.manifests?.get(kind, input.ref)?.object;
        const object = raw ?? planned;
        return object ? answer(memberOf(object), policies, input, Date.now()) : {};
      });
    },

    /** The step is best-effort, so a workflow gets undefined if it fails. */
    report(input: MemberInput & Pick<Ask, 'found'> & { pass: EndedPass }, call: Call): Promise<Answer | undefined> {
      const notes = (record: ChangeRecord | undefined) => ({ record, verdicts: input.found });
      return update(input, call, ({ record }) => ({
        record: recordAfter(notes(record), input.pass, Date.now()) ?? record,
      }));
    },
  };
}

function unreadable(error: string): Hold {
  return { type: 'undecided', why: `because the policies cannot be read: ${error}` };
}
