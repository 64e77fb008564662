/**
 * `pass.once`. A step's record on the object goes from none to `Started`, and then to `Done`, back to none if the step
 * surely had no effect, or to `Unknown`. Only `recover` or a person ends `Unknown`.
 *
 * Guarantees: a step runs only while it has no record. `recover` is believed to have found nothing only if it was asked
 * after the step's writes had ended. The pass does not end before its steps have.
 * Assumes: `recover` sees the effect of every write that has ended more than `grace` ago.
 */
import { SECOND } from '../../resources/duration.ts';
import { BlockedError, messageOf } from '../../resources/errors.ts';
import { truncate } from '../../resources/event.ts';
import { hash } from '../../resources/json.ts';
import { MAX_RESULT, type OnceRecord } from '../../resources/once.ts';
import { sizeOf } from '../../resources/payload.ts';
import type { RecoverOptions } from '../api/durable.ts';
import { assertDurations, assertUsable, commandFor, type DurableContext } from './durable-context.ts';
import { formatTime } from './notice.ts';
import { OnceAttempt, type AttemptContext } from './once-attempt.ts';
import type { OnceRecords } from './once-records.ts';
import { durableSleep } from './steps.ts';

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

  /** Waits until every step has ended and its outcome is recorded. */
  async settled(): Promise<void> {
    while (this.#calls.size > 0) await Promise.allSettled(this.#calls.values());
  }

  async #inTurn(key: string, { grace = 0 }: RecoverOptions<unknown>, call: () => Promise<OnceRecord | undefined>) {
    const { kind } = this.#context.controller;
    assertUsable(this.#context, 'once', key);
    assertDurations('once', { grace });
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
      const error = 'the workflow that started it was lost or replaced';
      record = await this.#save(key, record.attempt, { ...record, state: 'Unknown', error });
    }
    return record?.state === 'Unknown' ? this.#recover(key, record, options) : record;
  }

  async #attempt(key: string, step: () => Promise<unknown>, options: RecoverOptions<unknown>) {
    const { steps, now } = this.#context;
    const tokenOf = (index: number) => this.#tokenOf(key, index);
    const attempt = new OnceAttempt({ tokenOf, now, recordStart: (start) => this.#recordStart(key, start) });
    const enclosure = { prefix: `once "${key}": `, token: tokenOf(0), attempt };

    let result: string | undefined;
    try {
      result = serialize(key, await steps.runtime.within(enclosure, async () => step()).finally(() => attempt.end()));
    } catch (error) {
      if (!attempt.hasStarted) {
        if (attempt.isRecorded) await this.#save(key, this.#id, undefined);
        throw error;
      }
      const endsBy = new Date(Math.max(now(), attempt.runsUntil)).toISOString();
      const unknown = { call: attempt.call, endsBy, error: truncate(messageOf(error), MAX_ERROR) };
      await this.#save(key, this.#id, { state: 'Unknown', ...unknown });
      const recovered = await this.#find(key, options);
      if (recovered) return recovered;
      throw error;
    }
    return this.#save(key, this.#id, { state: 'Done', result });
  }

  async #recordStart(key: string, { call, endsBy, isFirst }: Parameters<AttemptContext['recordStart']>[0]) {
    const { steps, readSet } = this.#context;
    if (isFirst && this.#records.size > MAX_RECORDS) {
      throw new BlockedError('TooLarge', `status.once has no room for "${key}"; use fewer keys, or smaller results`);
    }
    // If the task that writes the record is lost, its repeat must have the same ID to know that nothing has been sent.
    if (!this.#isIdInHistory) await durableSleep(1, `once "${key}": prepare`, steps);
    this.#isIdInHistory = true;
    const record: OnceRecord = { state: 'Started', attempt: this.#id, call, endsBy: new Date(endsBy).toISOString() };
    await this.#records.write({ key, attempt: this.#id, record }, isFirst ? readSet.own.digest : undefined);
  }

  async #recover(key: string, record: OnceRecord, { recover, grace = 0 }: RecoverOptions<unknown>) {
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

    const [askedAt, visibleBy] = [now(), Date.parse(record.endsBy ?? '') + grace];
    const enclosure = { prefix: `recover "${key}": `, token: this.#tokenOf(key, 0) };
    const found = await steps.runtime.within(enclosure, async () => recover());
    if (found !== undefined) return this.#save(key, attempt, { state: 'Done', result: serialize(key, found) });
    if (askedAt < visibleBy) {
      const until = formatTime(new Date(visibleBy).toISOString());
      const message = `this may still take effect, so Steward looks for its result until ${until}: ${call}. The cause: ${error}`;
      throw halt.with({ reason: 'OutcomePending', message, delay: Math.min(RECOVER_INTERVAL, visibleBy - askedAt) });
    }
    return this.#save(key, attempt, undefined);
  }

  #save(key: string, attempt: string, fields: Omit<OnceRecord, 'attempt'> | undefined) {
    return this.#records.save({ key, attempt, record: fields && { ...fields, attempt } });
  }

  #tokenOf(key: string, index: number): string {
    return `${this.#context.readSet.own.object.metadata.uid}/${index}/${key}`;
  }
}

function serialize(key: string, value: unknown): string | undefined {
  const size = sizeOf(value);
  if (size <= MAX_RESULT) return JSON.stringify(value);
  throw new BlockedError('TooLarge', `the result of "${key}" has ${size} bytes, and the limit is ${MAX_RESULT}`);
}
