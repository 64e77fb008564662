import { isCancellation } from '@temporalio/workflow';
import { applyPatch, fieldChanges } from '../../resources/changes.ts';
import { StaleError } from '../../resources/errors.ts';
import { apiVersionOf, kindKey, type Kind } from '../../resources/kind.ts';
import { keyOf, type Draft, type ParsedObject, type Ref, type Resource } from '../../resources/object.ts';
import { MAX_PAYLOAD, sizeOf } from '../../resources/payload.ts';
import { waiting, type Outcome } from '../api/outcome.ts';
import type { Step } from '../api/service.ts';
import { isWrite, type Plan, type PlannedStep } from './protocol.ts';
import { resultOfError, type PassResult } from './requeue.ts';

/** A plan travels as one payload, and a status can list hundreds of objects. */
const MAX_FIELDS = 200;
const MAX_FIELD_BYTES = MAX_PAYLOAD / 10;

/** Takes the place of every write in a pass, and describes it instead. */
export class DryRun {
  readonly steps: PlannedStep[] = [];
  /** The objects as the described writes would leave them, so that the pass's later reads agree with those. */
  readonly #written = new Map<string, ParsedObject | 'deleted'>();
  stoppedAfter: string | undefined;

  /** Runs the pass to its end. Gives nothing if it stopped at a write whose result it needs. */
  async run(pass: () => Promise<Outcome>): Promise<PassResult | undefined> {
    const result = await pass().catch((error: unknown) => {
      if (isCancellation(error)) throw error;
      return resultOfError(error);
    });
    // Not by the error: a controller may have caught that, and made an outcome of it.
    return this.stoppedAfter ? undefined : result;
  }

  /** Every step begins with this, so that none follows the stop. Controllers let a stale pass end without ado. */
  proceed(): void {
    if (this.stoppedAfter) throw new StaleError('the plan stops here');
  }

  outsideWrite(step: Step<unknown>, label: string): void {
    this.#add({ type: step.bestEffort ? 'notice' : 'call', label });
    if (!step.bestEffort && !step.planGoesOn) this.stoppedAfter = label;
    this.proceed();
  }

  sleep(label: string): void {
    this.#add({ type: 'sleep', label });
  }

  create(kind: Kind, draft: Draft, label: string): ParsedObject {
    const { name: _, namespace: __, ...metadata } = draft.metadata;
    this.#change(label, {}, { ...draft, metadata });
    const unknown = { uid: '', resourceVersion: '' };
    return this.#keep(kind, {
      ...draft,
      apiVersion: apiVersionOf(kind),
      kind: kind.kind,
      metadata: { ...draft.metadata, ...unknown },
    });
  }

  patch(kind: Kind, object: Resource, patch: object, strategic: boolean | undefined, label: string): ParsedObject {
    const before = this.overlay(kind, object.metadata)?.object ?? object;
    const after = applyPatch(before, patch, strategic) as Resource;
    this.#change(label, before, after);
    return this.#keep(kind, after);
  }

  delete(kind: Kind, ref: Ref, label: string): void {
    this.#add({ type: 'change', label });
    this.#written.set(addressOf(kind, ref), 'deleted');
  }

  overlay(kind: Kind, ref: Ref): ParsedObject | undefined {
    const written = this.#written.get(addressOf(kind, ref));
    return written === 'deleted' ? undefined : written;
  }

  hasDeleted(kind: Kind, ref: Ref): boolean {
    return this.#written.get(addressOf(kind, ref)) === 'deleted';
  }

  #change(label: string, before: object, after: object): void {
    const fields = fieldChanges(before, after);
    let bytes = 0;
    const shown = fields.slice(0, MAX_FIELDS).filter((field) => (bytes += sizeOf(field)) <= MAX_FIELD_BYTES);
    const rest = fields.length > shown.length ? ` (the first ${shown.length} of ${fields.length} fields)` : '';
    this.#add({ type: 'change', label: label + rest, fields: shown });
  }

  #add(step: PlannedStep): void {
    this.proceed();
    this.steps.push(step);
  }

  #keep(kind: Kind, object: Resource): ParsedObject {
    this.#written.set(addressOf(kind, object.metadata), { object });
    return { object };
  }
}

function addressOf(kind: Kind, ref: Ref): string {
  return `${kindKey(kind)}/${keyOf(ref)}`;
}

export function planOf({ steps, stoppedAfter }: DryRun, result: PassResult | undefined): Plan {
  if (!result) return { steps, stoppedAfter };
  if (result.type === 'converged') return { steps, outcome: 'converged' };
  const { type, reason, message } = result;
  return { steps, outcome: type === 'stale' ? 'waiting' : type, reason, message };
}

/** How a pass ends while Steward only observes. */
export function observeOnlyResult({ steps }: DryRun, result: PassResult | undefined): PassResult {
  const pending = steps.filter(isWrite).map(({ label }) => label);
  if (result && (pending.length === 0 || result.type === 'failed')) return result;
  const obstacle = result && result.type !== 'converged' ? `; and then stop: ${result.message}` : '';
  return waiting('ChangesPlanned', `would ${pending.join('; ')}${obstacle}`);
}
