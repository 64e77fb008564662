/**
 * A dry run describes a pass's writes instead of making them. `steward plan` and observe-only mode use it.
 *
 * Guarantees: later reads see the described Kubernetes writes, except that a list omits objects that would be created.
 * No step runs after a write whose result the pass needs, even if the controller catches the error that stops it.
 * Assumes: every step that changes something is declared with `write`.
 */
import { isCancellation } from '@temporalio/workflow';
import type { Comparison } from '../../activities/kubernetes/apply.ts';
import { applyPatch, changeStep, fieldChanges, type PlannedStep } from '../../resources/changes.ts';
import { StaleError } from '../../resources/errors.ts';
import { apiVersionOf, kindKey, type Kind } from '../../resources/kind.ts';
import { keyOf, type Draft, type ParsedObject, type Ref, type Resource } from '../../resources/object.ts';
import { MAX_PAYLOAD } from '../../resources/payload.ts';
import { waiting, type Outcome } from '../api/outcome.ts';
import type { Step } from '../api/service.ts';
import type { ManifestReads } from './manifest-reads.ts';
import { isWrite, type Plan } from './protocol.ts';
import { resultOfError, type PassResult } from './requeue.ts';

const MAX_FIELD_BYTES = MAX_PAYLOAD / 10;
const UNDECIDED_APPLY =
  'finding: cannot tell without a dry run whether that is a change: a webhook or the API server may set those values';

export class DryRun {
  readonly steps: PlannedStep[] = [];
  /** The objects as the described writes would leave them. */
  readonly #written = new Map<string, ParsedObject | 'deleted'>();
  stoppedAfter: string | undefined;
  /** How the real pass would end, if the plan has gone past an approval or a permit that it lacks. */
  halt: Pick<Plan, 'outcome' | 'reason' | 'message'> | undefined;
  /** Only a plan runs preview steps. In observe-only mode, their results would fill the resource's own history. */
  readonly runsPreviews: boolean;
  /** Set in a plan of manifests. */
  readonly manifests: ManifestReads | undefined;

  constructor({ runsPreviews = false, manifests }: Partial<Pick<DryRun, 'runsPreviews' | 'manifests'>> = {}) {
    this.runsPreviews = runsPreviews;
    this.manifests = manifests;
  }

  /** Runs the pass. Returns undefined if it stopped at a write whose result it needs. */
  async run(pass: () => Promise<Outcome>): Promise<PassResult | undefined> {
    const result = await pass().catch((error: unknown) => {
      if (isCancellation(error)) throw error;
      return resultOfError(error);
    });
    // Do not rely on the error, because the controller may have caught it and returned an outcome.
    return this.stoppedAfter ? undefined : result;
  }

  /** Every step calls this first. It throws a `StaleError` because controllers rethrow that without reporting it. */
  throwIfStopped(): void {
    if (this.stoppedAfter) throw new StaleError('the plan stops here');
  }

  outsideWrite(step: Step<unknown>, label: string): void {
    this.#add({ type: step.bestEffort ? 'notice' : 'call', label });
    if (!step.bestEffort && !step.planGoesOn) this.stoppedAfter = label;
    this.throwIfStopped();
  }

  addPreview(steps: PlannedStep[]): PlannedStep[] {
    for (const step of steps) this.#add(step);
    return steps;
  }

  sleep(label: string): void {
    this.#add({ type: 'sleep', label });
  }

  goPast(label: string, { reason, message }: { reason: string; message: string }): void {
    this.sleep(label);
    this.halt ??= { outcome: 'waiting', reason, message };
  }

  create(kind: Kind, draft: Draft, label: string): ParsedObject {
    const { name: _, namespace: __, ...metadata } = draft.metadata;
    this.#addChange(label, {}, { ...draft, metadata });
    const stored = { ...draft.metadata, uid: '', resourceVersion: '' };
    return this.#store(kind, { ...draft, apiVersion: apiVersionOf(kind), kind: kind.kind, metadata: stored });
  }

  patch(kind: Kind, object: Resource, patch: object, strategic: boolean | undefined, label: string): ParsedObject {
    const before = this.overlay(kind, object.metadata)?.object ?? object;
    const after = applyPatch(before, patch, strategic) as Resource;
    this.#addChange(label, before, after);
    return this.#store(kind, after);
  }

  apply(
    kind: Kind,
    draft: Draft,
    { live, planned, undecided }: Omit<Comparison, 'differs'>,
    label: string,
  ): ParsedObject {
    if (!live) return this.create(kind, draft, label);
    const after = planned?.object ?? (applyPatch(live.object, draft) as Resource);
    const { generation } = live.object.metadata;
    this.#addChange(label, live.object, { ...after, metadata: { ...after.metadata, generation } });
    if (undecided) this.#add({ type: 'notice', label: UNDECIDED_APPLY });
    return this.#store(kind, after);
  }

  delete(kind: Kind, ref: Ref, label: string): void {
    this.#add({ type: 'change', label });
    this.#written.set(storeKey(kind, ref), 'deleted');
  }

  /** Returns the object as the described writes would leave it, or `actual` if none of them touched it. */
  overlay(kind: Kind, ref: Ref, actual?: ParsedObject): ParsedObject | undefined {
    const written = this.#written.get(storeKey(kind, ref));
    return written === 'deleted' ? undefined : (written ?? actual);
  }

  #addChange(label: string, before: object, after: object): void {
    this.#add(changeStep(label, fieldChanges(before, after), MAX_FIELD_BYTES));
  }

  #add(step: PlannedStep): void {
    this.throwIfStopped();
    this.steps.push(step);
  }

  #store(kind: Kind, object: Resource): ParsedObject {
    this.#written.set(storeKey(kind, object.metadata), { object });
    return { object };
  }
}

function storeKey(kind: Kind, ref: Ref): string {
  return `${kindKey(kind)}/${keyOf(ref)}`;
}

export function planOf({ steps, stoppedAfter, halt }: DryRun, result: PassResult | undefined): Plan {
  if (!result) return { steps, stoppedAfter, ...halt };
  if (result.type === 'converged') return { steps, outcome: 'converged', ...halt };
  const { type, reason, message } = result;
  return { steps, outcome: type === 'stale' ? 'waiting' : type, reason, message };
}

/** Returns the result of a pass in observe-only mode, which is `waiting` if the pass would have written. */
export function observeOnlyResult({ steps }: DryRun, result: PassResult | undefined): PassResult {
  const pending = steps.filter(isWrite).map(({ label }) => label);
  if (result && (pending.length === 0 || result.type === 'failed')) return result;
  const stop = result && result.type !== 'converged' ? `; and then stop: ${result.message}` : '';
  return waiting('ChangesPlanned', `would ${pending.join('; ')}${stop}`);
}
