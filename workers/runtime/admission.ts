/**
 * Decides, at a pass's first read, whether this worker runs the pass now.
 *
 * Guarantees: a pass for a change or a forced pass always runs. Retries are rate-limited, and so are polls unless the
 * worker is nearly idle. A pass for a new build runs only if this worker's build is newer than that of the last pass.
 * Assumes: a workflow whose retry or poll is declined asks again at the time that was reserved for it.
 */
import { hash } from 'node:crypto';
import type {
  AdmissionControl,
  InitialRead,
  InitialReadInput,
  Reservation,
} from '../../activities/kubernetes/activities.ts';
import manifest from '../../package.json' with { type: 'json' };
import { isNewerBuild, type Build, type ControllerConfig } from '../../resources/controller-config.ts';
import { SECOND } from '../../resources/duration.ts';
import { workflowId } from '../../workflows/lifecycle/protocol.ts';
import type { Settings } from '../config/settings.ts';
import type { Metrics } from '../telemetry/metrics.ts';
import { FailureBudget } from './failure-budget.ts';
import { STARTED_AT } from './identity.ts';
import { RateLimiter } from './rate-limiter.ts';
import type { WorkflowSlots } from './slots.ts';

/** With at most this many workflow tasks running, including the poll's own, a new change hardly has to wait. */
const NEARLY_IDLE = 2;
/**
 * A pass that is later than this must reserve again. Otherwise all overdue passes would run at once after an outage.
 */
const RESERVATION_LASTS = 5 * SECOND;
const FIRST_RETRY = 'retry 1';

interface AdmissionContext {
  configs: ReadonlyMap<string, ControllerConfig>;
  settings: Settings;
  metrics: Metrics;
  slots: WorkflowSlots;
}

export class Admission implements AdmissionControl {
  /** The build of each controller. It is empty until the workflows are loaded. */
  readonly builds = new Map<string, Build>();
  readonly #context: AdmissionContext;
  readonly #limiter: RateLimiter;
  /** For each controller and namespace, a budget of resources that begin to fail. */
  readonly #firstFailures = new Map<string, FailureBudget>();

  constructor(context: AdmissionContext) {
    this.#context = context;
    this.#limiter = new RateLimiter(context.settings.backgroundRate);
  }

  identifyBuild(workflowBundle: string): void {
    // The source map holds the paths of the machine that made the bundle.
    const code = hash('sha256', workflowBundle.split('//# sourceMappingURL=data:', 1).join());
    for (const [controller, { missing }] of this.#context.configs) {
      // A setting that is no longer missing lets passes get further, just as new code does.
      const parts = JSON.stringify([code, manifest.version, this.#context.settings.buildId, missing]);
      this.builds.set(controller, { id: hash('sha256', parts).slice(0, 12), startedAt: STARTED_AT });
    }
  }

  admit({ controller, ref, timer, lastBuild }: InitialReadInput): Pick<InitialRead, 'build' | 'declined'> {
    const [build, now] = [this.builds.get(controller), Date.now()];
    if (lastBuild && !(build && isNewerBuild(build, lastBuild))) return { declined: {} };

    if (!timer) {
      this.#limiter.release(workflowId(controller, ref));
      return { build };
    }

    const reservation = { controller, ref, cause: timer.cause, at: now };
    const isRetry = timer.cause.startsWith('retry');
    // While hundreds of first passes are failing, retries would pile up on the task queue and keep it full for long.
    if (isRetry && this.#firstFailures.get(groupOf(reservation))?.isExhausted) {
      return { declined: { until: this.#reserveTime({ ...reservation, at: now + SECOND }) } };
    }
    if (now - (timer.bookedFor ?? 0) < RESERVATION_LASTS) return { build };
    // Retries are limited even on an idle worker, because they would use up the rate limit of the failing system.
    if (!isRetry && this.#context.slots.running <= NEARLY_IDLE) return { build };

    const until = this.#reserveTime(reservation);
    return until === now ? { build } : { declined: { until } };
  }

  /** Reserves a time for the retry of a pass that has just failed. */
  reserve(retry: Reservation): number {
    if (retry.cause === FIRST_RETRY) this.#countFirstFailure(groupOf(retry));
    return this.#reserveTime(retry);
  }

  #countFirstFailure(group: string): void {
    for (const [other, budget] of this.#firstFailures) if (budget.isFull) this.#firstFailures.delete(other);
    const budget = this.#firstFailures.get(group) ?? new FailureBudget(this.#context.settings.backgroundRate);
    budget.spend();
    this.#firstFailures.set(group, budget);
  }

  #reserveTime(reservation: Reservation): number {
    const { controller, ref, cause, at } = reservation;
    // A first retry often succeeds, so it does not wait behind resources that have failed repeatedly.
    const kind = cause === FIRST_RETRY ? cause : cause.split(' ', 1)[0];
    const time = this.#limiter.reserve(workflowId(controller, ref), `${groupOf(reservation)}/${kind}`, at);
    if (time > at) this.#context.metrics.deferrals.observe({ controller }, (time - at) / SECOND);
    return time;
  }
}

function groupOf({ controller, ref }: Reservation): string {
  return [controller, ref.namespace].join('/');
}
