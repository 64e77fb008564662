/**
 * `pass.permit`, and the report through which a change policy learns how a pass has ended.
 *
 * Guarantees: a pass takes a step here only if it calls `permit`, or if its resource is a member of a policy and has
 * news for it.
 * Assumes: the notes come from the pass's first read.
 */
import type { Hold } from '../../activities/change-policy/ask.ts';
import type { MemberInput } from '../../activities/change-policy/member-activities.ts';
import type { MemberNotes } from '../../resources/change-policy/annotations.ts';
import { AWAITING_ROLLOUT } from '../../resources/change-policy/kind.ts';
import { recordAfter, type EndedPass } from '../../resources/change-policy/report.ts';
import { SECOND } from '../../resources/duration.ts';
import { policyService } from '../api/change-policy.ts';
import type { DisruptiveChange } from '../api/durable.ts';
import { assertUsable, type DurableContext } from './durable-context.ts';
import type { ReportOutcome } from './health.ts';
import type { State } from './protocol.ts';
import type { ReadSet } from './read-set.ts';
import { createServiceClient, type StepContext } from './steps.ts';

const MAX_TEXT = 1024;
const ASK_AGAIN_AFTER = 30 * SECOND;

/** One pass's dealings with the policies of its resource. */
export class Permits {
  readonly #controller: string;
  readonly #readSet: ReadSet;
  readonly #notes: MemberNotes;
  #wanted: string | undefined;

  constructor(controller: string, readSet: ReadSet, notes: MemberNotes = { verdicts: {} }) {
    this.#controller = controller;
    this.#readSet = readSet;
    this.#notes = { ...notes };
  }

  /** @param isReplayOfFirstVersion Version 0.1.0 took no such step, and its histories must replay that way. */
  async require(context: DurableContext, change: DisruptiveChange, isReplayOfFirstVersion: boolean): Promise<void> {
    const { from, to, repair } = checked(change);
    const { controller, steps, halt } = context;
    assertUsable(context, 'permit', to.slice(0, 64).toWellFormed() || 'nothing');
    if (controller.permits === false) throw new TypeError('a controller with "permits: false" cannot call pass.permit');
    this.#wanted = to;
    if (from === to || isReplayOfFirstVersion) return;

    const client = createServiceClient(policyService, steps);
    const [inputs, generations] = [this.#readSet.inputsDigest(), this.#readSet.generations()];
    const input = { ...this.#member(), from, to, repair, inputs, generations, found: this.#notes.verdicts };
    const { hold, record } = await (steps.dryRun ? client.preview(input) : client.ask(input));
    this.#notes.record = record;
    if (!hold) return;

    const outcome = { reason: AWAITING_ROLLOUT, message: messageOf(hold, change) };
    // A plan goes on, to show what the permit would allow.
    if (steps.dryRun?.runsPreviews) return steps.dryRun.goPast(`wait: ${outcome.message}`, outcome);
    const delay =
      hold.type === 'undecided'
        ? ASK_AGAIN_AFTER
        : hold.until && Math.max(0, hold.until - context.now()) + ASK_AGAIN_AFTER;
    throw halt.with({ ...outcome, delay, expected: hold.type === 'turn' || hold.until !== undefined });
  }

  /** Call this after the pass, with the state that it leaves. */
  async report({ phase, reason }: State, steps: StepContext): Promise<ReportOutcome> {
    const { record: known, verdicts } = this.#notes;
    if (!known && Object.keys(verdicts).length === 0) return 'reported';
    const member = this.#member();
    const inputs = this.#readSet.inputsDigest();
    const pass = { ...healthOf(phase, reason), uid: member.uid, wanted: this.#wanted, inputs };
    // The time ends up only in a record that differs anyway.
    if (!recordAfter(this.#notes, pass, 0)) return 'reported';
    const result = await createServiceClient(policyService, steps).report({ ...member, found: verdicts, pass });
    return result ? 'reported' : 'failed';
  }

  #member(): MemberInput {
    const { namespace, name, uid } = this.#readSet.own.object.metadata;
    return { controller: this.#controller, ref: { namespace, name }, uid, known: this.#notes.record };
  }
}

function healthOf(phase: State['phase'], reason: string | undefined): Pick<EndedPass, 'phase' | 'reason'> {
  if (phase === 'Converged') return { phase };
  if (phase === 'Blocked') return { phase, reason };
  if (phase === 'Retrying') return { phase: 'Progressing', reason };
  return { phase: reason === AWAITING_ROLLOUT ? 'Held' : 'Progressing' };
}

function messageOf({ policy, why }: Hold, { from, to }: DisruptiveChange): string {
  return policy
    ? `ChangePolicy ${policy} holds the change ${from} → ${to}, which waits ${why}`
    : `the change ${from} → ${to} waits, ${why}`;
}

/** A controller in plain JavaScript can pass anything. */
function checked(change: DisruptiveChange): DisruptiveChange {
  for (const field of ['from', 'to'] as const) {
    const text: unknown = change?.[field];
    if (typeof text === 'string' && text.length <= MAX_TEXT && text.isWellFormed()) continue;
    throw new TypeError(`"${field}" of pass.permit must be text of at most ${MAX_TEXT} characters`);
  }
  return change;
}
