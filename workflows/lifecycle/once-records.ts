/**
 * The records of an object's `once` steps, as one pass knows them.
 *
 * Guarantees: what a pass has learnt of a step stays in the workflow's state until the object has it, so an outage of
 * the API server loses no result. A dry run writes nothing.
 */
import { StaleError } from '../../resources/errors.ts';
import { kindKey } from '../../resources/kind.ts';
import type { OnceRecord, OnceUpdate } from '../../resources/once.ts';
import { sizeOf } from '../../resources/payload.ts';
import type { DurableContext } from './durable-context.ts';

export class OnceRecords {
  readonly #context: DurableContext;
  readonly #records: Map<string, OnceRecord>;
  /** The writes take turns, because they would conflict with each other. */
  #lastWrite: Promise<unknown> = Promise.resolve();

  constructor(context: DurableContext, records: readonly [string, OnceRecord][] = []) {
    this.#context = context;
    this.#records = new Map(records);
  }

  /** In bytes. */
  get size(): number {
    return sizeOf([...this.#records]);
  }

  /** Throws if the workflow knows more of this step than the object does, and that still cannot be saved. */
  async get(key: string): Promise<OnceRecord | undefined> {
    const unsaved = this.#context.memory.state.unsaved?.find((update) => update.key === key);
    if (unsaved) await this.save(unsaved);
    return this.#records.get(key);
  }

  /** Saves what earlier passes could not. */
  async catchUp(): Promise<void> {
    for (const update of this.#context.memory.state.unsaved ?? []) await this.save(update);
  }

  /** Saves what has happened, even if the object has been edited or is being deleted. Returns the stored record. */
  async save(update: OnceUpdate): Promise<OnceRecord | undefined> {
    this.#setUnsaved(update.key, update);
    try {
      const record = await this.write(update);
      this.#setUnsaved(update.key, undefined);
      return record;
    } catch (error) {
      // The object is gone, or a person has said what happened.
      if (error instanceof StaleError) this.#setUnsaved(update.key, undefined);
      throw error;
    }
  }

  /** @param digest If set, the write is refused unless the object still has this digest. */
  async write(update: OnceUpdate, digest?: string): Promise<OnceRecord | undefined> {
    const { controller, readSet, cluster, steps } = this.#context;
    const { namespace, name, uid } = readSet.own.object.metadata;
    const input = { kind: kindKey(controller.kind), ref: { namespace, name }, uid, digest, ...update };
    const send = () => steps.runtime.uninterrupted(() => cluster.once(input));
    // Later decisions use the activity's result, because the times in the input can differ in a replay.
    const record = steps.dryRun ? update.record : await (this.#lastWrite = this.#lastWrite.then(send, send));
    if (record) this.#records.set(update.key, record);
    else this.#records.delete(update.key);
    return record;
  }

  #setUnsaved(key: string, update: OnceUpdate | undefined): void {
    const { memory } = this.#context;
    const unsaved = [
      ...(memory.state.unsaved?.filter((other) => other.key !== key) ?? []),
      ...(update ? [update] : []),
    ];
    memory.update({ unsaved: unsaved.length > 0 ? unsaved : undefined });
  }
}
