/** Decides when one controller's objects are compared with Temporal, and in which way. */
import { pause } from '../../lib/async.ts';
import { backoff } from '../../resources/backoff.ts';
import { SECOND } from '../../resources/duration.ts';
import { messageOf } from '../../resources/errors.ts';
import type { Check } from '../telemetry/health.ts';
import type { Logger } from '../telemetry/log.ts';
import type { OldReplicas } from './old-replicas.ts';
import { resync, resyncWithoutList, type ResyncContext } from './resync.ts';
import { Takeover } from './takeover.ts';

const TAKEOVER_INTERVAL = 3 * SECOND;

export interface LoopContext {
  interval: number;
  /** One for each of the controller's watches. It passes once that has listed its objects, for as long as it works. */
  watches: readonly Check[];
  /** Waits until Temporal can be used. False if the dispatcher was stopped instead. */
  usable(this: void): Promise<boolean>;
  /** Gives a signal that is aborted when Temporal next goes away. */
  untilOutage(this: void): AbortSignal;
  onResynced(this: void): void;
  log: Logger;
  signal: AbortSignal;
}

export class ResyncLoop {
  readonly #sides: ResyncContext;
  readonly #context: LoopContext;
  #nudge = new AbortController();
  /** Since the last comparison, a source was listed afresh, Temporal was away, or an old replica went unchecked. */
  #mayHaveMissed = true;

  constructor(sides: ResyncContext, context: LoopContext) {
    this.#sides = sides;
    this.#context = context;
  }

  /** Brings the next comparison forward. */
  nudge(): void {
    this.#nudge.abort();
  }

  async run(): Promise<void> {
    const { interval, untilOutage, onResynced, log, signal } = this.#context;
    let [round, failures] = [0, 0];

    while (await this.#ready()) {
      this.#nudge = new AbortController();
      try {
        const found = await resync(this.#sides, round++);
        [failures, this.#mayHaveMissed] = [0, false];
        onResynced();
        const notable = round === 1 || found.missing + found.behind + found.orphaned + found.restored > 0;
        log[notable ? 'info' : 'debug'](found, 'compared the cluster with Temporal');
      } catch (error) {
        if (signal.aborted) return;
        log.warn({ error: messageOf(error) }, 'could not compare the cluster with Temporal');
        failures++;
        await this.#resyncWithoutList();
      }
      const interruption = AbortSignal.any([untilOutage(), this.#nudge.signal]);
      await pause(failures > 0 ? backoff(failures, SECOND, interval) : interval, interruption);
      this.#mayHaveMissed ||= interruption.aborted;
    }
  }

  /** Runs beside the regular comparisons, for as long as there may be old replicas. */
  async takeOverFrom(oldReplicas: OldReplicas): Promise<void> {
    const takeover = new Takeover(this.#sides);
    while (!oldReplicas.gone && (await this.#ready())) {
      const startedAt = Date.now();
      // The regular comparison reports the same errors, and can do without the visibility store.
      if (oldReplicas.present) await takeover.round().catch(() => (this.#mayHaveMissed = true));
      await pause(Math.max(TAKEOVER_INTERVAL, Date.now() - startedAt), this.#context.signal);
    }
  }

  /** A replica that has lost the API server would hold what it last saw against workflows that know better. */
  async #ready(): Promise<boolean> {
    const { watches, usable, signal } = this.#context;
    do {
      for (const watch of watches) await watch.passing(signal);
      if (!(await usable())) return false;
    } while (watches.some(({ problem }) => problem));
    return true;
  }

  /** It costs a call for each object, so it is done only when a change may have gone unsignalled. */
  async #resyncWithoutList(): Promise<void> {
    if (!this.#mayHaveMissed) return;
    const found = await resyncWithoutList(this.#sides).catch(() => undefined);
    if (!found) return;
    this.#mayHaveMissed = false;
    this.#context.log.info(found, 'compared the cluster with Temporal, one workflow at a time');
  }
}
