import { EventEmitter, once } from 'node:events';
import { pause } from '../../lib/async.ts';
import { SECOND } from '../../resources/duration.ts';
import { messageOf } from '../../resources/errors.ts';
import type { Logger } from './log.ts';

const REMIND_AFTER = 30 * SECOND;
const PROBE_INTERVAL = { passing: 5 * SECOND, failing: SECOND };

/** One condition for readiness. It logs a failure at most every 30 seconds, and logs the recovery. */
export class Check {
  readonly #name: string;
  readonly #log: Logger;
  #describe: (() => string) | undefined;
  #loggedAt: number | undefined;
  readonly #events = new EventEmitter().setMaxListeners(0);
  #failure = new AbortController();

  /** @param progress Says what the check is waiting for, until it first passes or fails. */
  constructor(name: string, log: Logger, progress = () => 'starting') {
    this.#describe = progress;
    this.#name = name;
    this.#log = log;
  }

  get problem(): string | undefined {
    return this.#describe && `${this.#name}: ${this.#describe()}`;
  }

  /** Aborted when the check next fails. It stays aborted until the check passes again. */
  get failure(): AbortSignal {
    return this.#failure.signal;
  }

  pass(): void {
    if (this.#failure.signal.aborted) this.#failure = new AbortController();
    if (this.#loggedAt !== undefined) this.#log.info(`${this.#name}: recovered`);
    this.#describe = this.#loggedAt = undefined;
    this.#events.emit('pass');
  }

  fail(problem: string): void {
    this.#describe = () => problem;
    this.#failure.abort();
    if (Date.now() - (this.#loggedAt ?? 0) < REMIND_AFTER) return;
    this.#loggedAt = Date.now();
    this.#log.warn(`${this.problem}; still trying`);
  }

  /** Returns true once the check passes, or false if the signal is aborted first. */
  async waitUntilPassing(signal: AbortSignal): Promise<boolean> {
    if (this.#describe) await once(this.#events, 'pass', { signal }).catch(() => {});
    return !signal.aborted;
  }
}

/** The readiness checks that `/readyz` reports. */
export class Health {
  readonly #checks: Check[] = [];
  readonly #exclusive: Check[] = [];
  readonly #log: Logger;
  readonly #signal: AbortSignal;

  /** @param signal Aborted when the process starts to drain. */
  constructor(log: Logger, signal: AbortSignal) {
    this.#log = log;
    this.#signal = signal;
  }

  /** Adds a check. If any check is `exclusive`, the others are only logged, and do not affect readiness. */
  check(name: string, { exclusive, progress }: { exclusive?: boolean; progress?: () => string } = {}): Check {
    const check = new Check(name, this.#log, progress);
    (exclusive ? this.#exclusive : this.#checks).push(check);
    return check;
  }

  /** Adds a check that calls `attempt` periodically, and passes while it succeeds. */
  probe(name: string, attempt: () => Promise<unknown>): Check {
    const check = this.check(name);
    void (async () => {
      while (!this.#signal.aborted) {
        await attempt().then(
          () => check.pass(),
          (error) => this.#signal.aborted || check.fail(messageOf(error)),
        );
        await pause(check.problem ? PROBE_INTERVAL.failing : PROBE_INTERVAL.passing, this.#signal);
      }
    })();
    return check;
  }

  problems(): string[] {
    return this.#signal.aborted ? ['draining'] : this.#counted().flatMap((check) => check.problem ?? []);
  }

  async ready(): Promise<void> {
    for (const check of this.#counted()) await check.waitUntilPassing(this.#signal);
  }

  #counted(): Check[] {
    return this.#exclusive.length > 0 ? this.#exclusive : this.#checks;
  }
}
