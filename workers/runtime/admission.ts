/** Decides, at a pass's first read, whether this worker runs the pass now. A fresh change or a forced pass always runs. */
import { hash } from 'node:crypto';
import type { Booking, AdmissionControl, OpenInput, Opening } from '../../activities/cluster/index.ts';
import manifest from '../../package.json' with { type: 'json' };
import { SECOND } from '../../resources/duration.ts';
import { isNewer, type Build, type Setup } from '../../resources/environment.ts';
import { workflowId } from '../../workflows/protocol.ts';
import type { Settings } from '../settings.ts';
import type { Metrics } from '../telemetry/metrics.ts';
import { STARTED_AT } from './identity.ts';
import { Pacer } from './pacer.ts';
import type { WorkflowSlots } from './slots.ts';

/** With no more workflow tasks than this, the poll's own included, a fresh change finds no queue worth the name. */
const NEARLY_IDLE = 2;
/** A pass that comes later than this books again. After an outage, all that had a turn would otherwise run at once. */
const TURN_LASTS = 5 * SECOND;

export class Admission implements AdmissionControl {
  readonly #setups: ReadonlyMap<string, Setup>;
  readonly #settings: Settings;
  readonly #metrics: Metrics;
  readonly #slots: WorkflowSlots;
  readonly #pacer: Pacer;
  readonly #builds = new Map<string, Build>();

  constructor(setups: ReadonlyMap<string, Setup>, settings: Settings, metrics: Metrics, slots: WorkflowSlots) {
    this.#slots = slots;
    this.#setups = setups;
    this.#settings = settings;
    this.#metrics = metrics;
    this.#pacer = new Pacer(settings.backgroundRate);
  }

  /** By controller. It is empty until the workflows are loaded. */
  get builds(): ReadonlyMap<string, Build> {
    return this.#builds;
  }

  identifyBuild(workflowBundle: string): void {
    // The source map holds the paths of the machine that made the bundle.
    const code = hash('sha256', workflowBundle.split('//# sourceMappingURL=data:', 1).join());
    for (const [controller, { missing }] of this.#setups) {
      // A setting that is no longer missing lets passes get further, just as new code does.
      const parts = JSON.stringify([code, manifest.version, this.#settings.buildId, missing]);
      this.#builds.set(controller, { id: hash('sha256', parts).slice(0, 12), startedAt: STARTED_AT });
    }
  }

  admit({ controller, ref, timer, lastBuild }: OpenInput): Pick<Opening, 'build' | 'declined'> {
    const [build, now] = [this.#builds.get(controller), Date.now()];
    if (lastBuild && !(build && isNewer(build, lastBuild))) return { declined: {} };

    if (!timer) this.#pacer.release(workflowId(controller, ref));
    if (!timer || now - (timer.bookedFor ?? 0) < TURN_LASTS) return { build };
    // Retries are limited even then, because they would use up the rate limit of the system that is failing.
    if (!timer.cause.startsWith('retry') && this.#slots.running <= NEARLY_IDLE) return { build };

    const until = this.book({ controller, ref, cause: timer.cause, at: now });
    return until === now ? { build } : { declined: { until } };
  }

  book({ controller, ref, cause, at }: Booking): number {
    // A first retry often succeeds, so it is not put behind those that have failed again.
    const kind = cause === 'retry 1' ? cause : cause.split(' ', 1)[0];
    const turn = this.#pacer.book(workflowId(controller, ref), [controller, ref.namespace, kind].join('/'), at);
    if (turn > at) this.#metrics.deferrals.observe({ controller }, (turn - at) / SECOND);
    return turn;
  }
}
