/**
 * `pass.once`. A step's record on the object goes from none to `Started`, and then to `Done`, back to none if the step
 * surely had no effect, or to `Unknown`. Only `recover` or a person ends `Unknown`.
 *
 * Guarantees: a step runs only while it has no record. `recover` is believed to have found nothing only if it was asked
 * after the step's writes had ended. The pass does not end before its steps have.
 * Assumes: `recover` sees the effect of every write that has ended more than `grace` ago.
 */
import { HOUR, SECOND } from '../../resources/duration.ts';
import { BlockedError, messageOf } from '../../resources/errors.ts';
import { truncate } from '../../resources/event.ts';
import { hash } from '../../resources/json.ts';
import { MAX_RESULT, type OnceRecord } from '../../resources/once.ts';
import { sizeOf } from '../../resources/payload.ts';
import type { RecoverOptions } from '../api/durable.ts';
import { assertDurations, assertUsable, commandFor, type DurableContext } from './durable-context.ts';
import { formatTime } from './notice.ts';
import { OnceAttempt } from './once-attempt.ts';
import type { OnceRecords } from './once-records.ts';
import { durableSleep } from './steps.ts';

const DEFAULT_GRACE = 5 * SECOND;
const MAX_GRACE = 24 * HOUR;
const RECOVER_INTERVAL = 5 * SECOND;
/** In bytes. The records share the object's size with its spec, and every pass reads them all. */
const MAX_RECORDS = 256_000;
const MAX_ERROR = 300;

export class OnceSteps {
  readonly #context: DurableContext;
  readonly #records: OnceRecords;
  /** Identifies this pass. */
  readonly #id: string;
  /** The last call for each key. Calls with the same key take turns. */
  readonly #calls = new Map<string, Promise<unknown>>();
  #isIdInHistory = false;
  #closed = false;

  constructor(context: DurableContext, records: OnceRecords) {
    this.#context = context;
    this.#records = records;
    this.#id = hash([context.steps.runtime.runId(), context.readSet.readAt]);
  }

  async run(key: string, step: () => Promise<unknown>, options: RecoverOptions<unknown> = {}): Promise<unknown> {
    return this.#inTurn(
      key,
      options,
      async () => (await this.#find(key, options)) ?? this.#attempt(key, step, options),
    );
  }

  async result(key: string, options: RecoverOptions<unknown> = {}): Promise<unknown> {
    return this.#inTurn(key, options, () => this.#find(key, options));
  }

  /** Starts no further step, and waits until the others have ended and their outcomes are recorded. */
  async close(): Promise<void> {
    this.#closed = true;
    await Promise.allSettled(this.#calls.values());
  }

  async #inTurn(
    key: string,
    { grace = DEFAULT_GRACE }: RecoverOptions<unknown>,
    call: () => Promise<OnceRecord | undefined>,
  ) {
    const { kind } = this.#context.controller;
    // The other branches of a failed `Promise.all` stop here. Throwing could cause an unhandled rejection.
    if (this.#closed) return new Promise<never>(() => {});
    assertUsable(this.#context, 'once', key);
    assertDurations('once', { grace });
    if (grace > MAX_GRACE) throw new RangeError('grace of pass.once must be at most 24 hours');
    if (!kind.crd?.once) {
      throw new BlockedError(
        'OnceNotDeclared',
        `pass.once("${key}") needs crd: { once: true } on the kind ${kind.kind}`,
      );
    }
    const turn = this.#calls.get(key)?.then(call, call) ?? call();
    this.#calls.set(key, turn);
    const record = await turn.finally(() => this.#calls.get(key) === turn && this.#calls.delete(key));
    return record?.result === undefined ? undefined : (JSON.parse(record.result) as unknown);
  }

  /** Returns the step's record if it is done, and undefined if it is safe to run. Otherwise it ends the pass. */
  async #find(key: string, options: RecoverOptions<unknown>): Promise<OnceRecord | undefined> {
    let record = await this.#records.get(key);
    if (record?.state === 'Started') {
      // A plan runs beside the resource's workflow.
      if (this.#context.steps.dryRun)
        throw this.#context.halt.with({ reason: 'OutcomePending', message: `this has started: ${record.call}` });
      const error = 'the workflow that started it was lost or replaced';
      record = await this.#save(key, record.attempt, { ...record, state: 'Unknown', error });
    }
    return record?.state === 'Unknown' ? this.#recover(key, record, options) : record;
  }

  async #attempt(key: string, step: () => Promise<unknown>, options: RecoverOptions<unknown>) {
    const { steps, now } = this.#context;
    const attempt: OnceAttempt = new OnceAttempt({
      now,
      tokenOf: (write) => this.#tokenOf(key, write),
      recordStart: (endsBy) => this.#recordStart(key, attempt, endsBy),
    });
    const enclosure = { prefix: `once "${key}": `, attempt };

    let result: string | undefined;
    try {
      result = serialize(key, await steps.runtime.within(enclosure, async () => step()).finally(() => attempt.end()));
    } catch (error) {
      if (!attempt.mayHaveEffect) {
        if (attempt.isRecorded) await this.#save(key, this.#id, undefined);
        throw error;
      }
      const unknown = {
        ...progressOf(attempt, Math.max(now(), attempt.runsUntil)),
        error: truncate(messageOf(error), MAX_ERROR),
      };
      await this.#save(key, this.#id, { state: 'Unknown', ...unknown });
      const recovered = await this.#find(key, options);
      if (recovered) return recovered;
      throw error;
    }
    return this.#save(key, this.#id, { state: 'Done', result });
  }

  async #recordStart(key: string, attempt: OnceAttempt, endsBy: number): Promise<void> {
    const { steps, readSet } = this.#context;
    const isFirst = !attempt.mayHaveEffect;
    if (isFirst && this.#records.size > MAX_RECORDS) {
      throw new BlockedError('TooLarge', `status.once has no room for "${key}"; use fewer keys, or smaller results`);
    }
    // If the task that writes the record is lost, its repeat must have the same ID to know that nothing has been sent.
    if (!this.#isIdInHistory) await durableSleep(1, `once "${key}": prepare`, steps);
    this.#isIdInHistory = true;
    const record: OnceRecord = { state: 'Started', attempt: this.#id, ...progressOf(attempt, endsBy) };
    await this.#records.write({ key, attempt: this.#id, record }, isFirst ? readSet.own.digest : undefined);
  }

  async #recover(key: string, record: OnceRecord, { recover, grace = DEFAULT_GRACE }: RecoverOptions<unknown>) {
    const { steps, halt, now } = this.#context;
    const { attempt, call = `once "${key}"`, error = 'no cause was recorded' } = record;
    if (!recover) {
      const resolve = commandFor(this.#context, 'resolve', `--step=${key}`);
      throw new BlockedError(
        'OutcomeUnknown',
        `it is not known whether this took effect: ${call}. If it did, run: ${resolve} --done '<its result as JSON>'. ` +
          `If it did not, run: ${resolve} --not-done. The cause: ${error}`,
      );
    }

    const visibleBy = Date.parse(record.endsBy ?? '') + grace;
    const enclosure = { prefix: `recover "${key}": `, token: this.#tokenOf(key, record.firstWrite) };
    for (;;) {
      const remaining = visibleBy - now();
      const found = await steps.runtime.within(enclosure, async () => recover());
      if (found !== undefined) return this.#save(key, attempt, { state: 'Done', result: serialize(key, found) });
      if (!(remaining > 0)) return this.#save(key, attempt, undefined);
      if (remaining > RECOVER_INTERVAL || steps.dryRun) break;
      // A short wait stays in the pass, so that the pass can fail with the step's own error, and back off.
      await durableSleep(remaining, `recover "${key}": wait for the write to show`, steps);
    }
    const until = formatTime(new Date(visibleBy).toISOString());
    const message = `this may still take effect, so Steward looks for its result until ${until}: ${call}. The cause: ${error}`;
    throw halt.with({ reason: 'OutcomePending', message, delay: RECOVER_INTERVAL });
  }

  #save(key: string, attempt: string, fields: Omit<OnceRecord, 'attempt'> | undefined) {
    return this.#records.save({ key, attempt, record: fields && { ...fields, attempt } });
  }

  #tokenOf(key: string, write = ''): string {
    return `${this.#context.readSet.own.object.metadata.uid}/${write}/${key}`;
  }
}

function progressOf({ call, firstWrite }: OnceAttempt, endsBy: number): Partial<OnceRecord> {
  return { call, firstWrite, endsBy: new Date(endsBy).toISOString() };
}

function serialize(key: string, value: unknown): string | undefined {
  const size = sizeOf(value);
  if (size <= MAX_RESULT) return JSON.stringify(value);
  throw new BlockedError('TooLarge', `the result of "${key}" has ${size} bytes, and the limit is ${MAX_RESULT}`);
}
