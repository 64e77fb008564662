/**
 * Gives each write of a pass its deadline, and extends it after long steps if what the pass read is unchanged.
 *
 * Guarantees: when a write is sent, every Kubernetes object that the pass has read was found unchanged at most
 * `patience` ago. Only time that the pass spent in its own steps and sleeps can be made up for in this way. After an
 * outage the write is refused, because what the pass learnt from outside systems cannot be checked.
 * Assumes: it is told of every read and write. A controller that gets its own object again has checked what it needs.
 */
import { ExpiredError, notDone, StaleError } from '../../resources/errors.ts';
import { kindKey, type Kind } from '../../resources/kind.ts';
import { displayName, keyOf, type ParsedObject, type Ref } from '../../resources/object.ts';
import type { Controller } from '../api/controller.ts';
import type { ReadSet } from './read-set.ts';
import { relatedDigest } from './revision.ts';

/** A get or a list that the pass has made. */
export interface Read {
  kind: Kind;
  /** The objects that it returned. */
  found: readonly ParsedObject[];
  repeat(): Promise<readonly ParsedObject[]>;
}

export interface FreshnessContext {
  controller: Controller;
  readSet: ReadSet;
  /** The pass's time, which is the same in a replay. */
  now(): number;
  /** Gets the pass's own object. Without this, no deadline is extended. */
  getOwn?: (() => Promise<{ reading?: ParsedObject | undefined; readAt: number }>) | undefined;
}

export class Freshness {
  readonly #context: FreshnessContext;
  readonly #reads = new Map<string, Read>();
  /** Each object as the pass last read or wrote it. */
  readonly #known = new Map<string, { parsed?: ParsedObject; written: boolean }>();
  /** The time spent in steps and sleeps since the read at `since`. It can differ in a replay, so never branch on it. */
  #spent = { since: 0, until: 0, milliseconds: 0 };
  #check: { at: number; changed: string | undefined } | undefined;
  #checking: Promise<void> | undefined;

  constructor(context: FreshnessContext) {
    this.#context = context;
  }

  /** @param query Tells this read from the other reads of the kind. */
  recordRead(query: unknown, read: Read): void {
    this.#reads.set(JSON.stringify([kindKey(read.kind), query]), read);
    for (const parsed of read.found)
      this.#known.set(idOf(read.kind, parsed.object.metadata), { parsed, written: false });
  }

  /** @param parsed Undefined after a deletion. */
  recordWrite(kind: Kind, ref: Ref, parsed?: ParsedObject): void {
    this.#known.set(idOf(kind, ref), { parsed, written: true });
  }

  /** Steps that ran at the same time count once. */
  spend(start: number, allowed: number): void {
    const end = Date.now();
    const milliseconds = this.#timeSpent() + Math.min(end - Math.max(start, this.#spent.until), allowed);
    this.#spent = { since: this.#context.readSet.readAt, until: end, milliseconds };
  }

  /** Calls `write` with its deadline. */
  async guard<T>(patience: number, write: (deadline: number) => Promise<T>): Promise<T> {
    const { readSet, getOwn } = this.#context;
    if (!getOwn) return write(readSet.readAt + patience);

    const checkAndWrite = async () => {
      await this.#checkReads(getOwn);
      return write(this.#freshAt() + patience).catch((error: unknown) => {
        if (!(error instanceof ExpiredError) || !this.#changed) throw error;
        throw notDone(new StaleError(`a write was not sent, because ${this.#changed} has changed`));
      });
    };
    const age = this.#context.now() - Math.max(readSet.readAt, this.#check?.at ?? 0);
    if (age > patience / 2) return checkAndWrite();
    // The pass's time stands still during local steps, so only the worker's refusal reveals a long one.
    return write(this.#freshAt() + patience).catch((error: unknown) => {
      if (error instanceof ExpiredError) return checkAndWrite();
      throw error;
    });
  }

  get #changed(): string | undefined {
    return this.#check && this.#check.at >= this.#context.readSet.readAt ? this.#check.changed : undefined;
  }

  #freshAt(): number {
    const { readAt } = this.#context.readSet;
    if (!this.#check || this.#changed) return readAt;
    return Math.max(readAt, Math.min(this.#check.at, readAt + this.#timeSpent()));
  }

  #timeSpent(): number {
    return this.#spent.since === this.#context.readSet.readAt ? this.#spent.milliseconds : 0;
  }

  #checkReads(getOwn: NonNullable<FreshnessContext['getOwn']>): Promise<void> {
    const check = async () => {
      const { controller, readSet } = this.#context;
      const { reading, readAt } = await getOwn();
      let changed =
        reading?.digest === readSet.own.digest ? undefined : displayName(controller.kind, readSet.own.object.metadata);
      for (const read of this.#reads.values()) changed ??= this.#changeIn(read, await read.repeat());
      this.#check = { at: readAt, changed };
    };
    return (this.#checking ??= check().finally(() => (this.#checking = undefined)));
  }

  /** Returns the name of an object that is not as the pass left it. */
  #changeIn({ kind, found }: Read, current: readonly ParsedObject[]): string | undefined {
    const knownOf = ({ object }: ParsedObject) => this.#known.get(idOf(kind, object.metadata));
    const remaining = new Set(current.map(({ object }) => keyOf(object.metadata)));
    const vanished = found.find((one) => !remaining.has(keyOf(one.object.metadata)) && !knownOf(one)?.written);
    const differing = current.find((one) => {
      const known = knownOf(one);
      // An object that the pass has deleted may still be waiting for its finalizers.
      return !known || (known.parsed && this.#digestOf(kind, known.parsed) !== this.#digestOf(kind, one));
    });
    const changed = vanished ?? differing;
    return changed && displayName(kind, changed.object.metadata);
  }

  /** Of an object that it follows, the controller has said what matters. */
  #digestOf(kind: Kind, parsed: ParsedObject): string | undefined {
    const follows = this.#context.readSet.followsAt(kind, parsed.object).filter(({ byOwner }) => !byOwner);
    return follows.length > 0 ? follows.map((follow) => relatedDigest(follow, parsed)).join() : parsed.digest;
  }
}

function idOf(kind: Kind, ref: Ref): string {
  return `${kindKey(kind)}/${keyOf(ref)}`;
}
