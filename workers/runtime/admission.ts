/** Decides, at a pass's first read, whether this worker runs the pass now. A fresh change or a forced pass always runs. */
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

/** With no more workflow tasks than this, the poll's own included, a fresh change finds no queue worth the name. */
const NEARLY_IDLE = 2;
/** A pass that comes later than this books again. After an outage, all that had a turn would otherwise run at once. */
const TURN_LASTS = 5 * SECOND;
const FIRST_RETRY = 'retry 1';

export class Admission implements AdmissionControl {
  readonly #configs: ReadonlyMap<string, ControllerConfig>;
  readonly #settings: Settings;
  readonly #metrics: Metrics;
  readonly #slots: WorkflowSlots;
  readonly #limiter: RateLimiter;
  readonly #builds = new Map<string, Build>();
  /** By controller and namespace: the resources that have lately begun to fail. */
  readonly #firstFailures = new Map<string, FailureBudget>();

  constructor(
    configs: ReadonlyMap<string, ControllerConfig>,
    settings: Settings,
    metrics: Metrics,
    slots: WorkflowSlots,
  ) {
    this.#slots = slots;
    this.#configs = configs;
    this.#settings = settings;
    this.#metrics = metrics;
    this.#limiter = new RateLimiter(settings.backgroundRate);
  }

  /** By controller. It is empty until the workflows are loaded. */
  get builds(): ReadonlyMap<string, Build> {
    return this.#builds;
  }

  identifyBuild(workflowBundle: string): void {
    // The source map holds the paths of the machine that made the bundle.
    const code = hash('sha256', workflowBundle.split('//# sourceMappingURL=data:', 1).join());
    for (const [controller, { missing }] of this.#configs) {
      // A setting that is no longer missing lets passes get further, just as new code does.
      const parts = JSON.stringify([code, manifest.version, this.#settings.buildId, missing]);
      this.#builds.set(controller, { id: hash('sha256', parts).slice(0, 12), startedAt: STARTED_AT });
    }
  }

  admit({ controller, ref, timer, lastBuild }: InitialReadInput): Pick<InitialRead, 'build' | 'declined'> {
    const [build, now] = [this.#builds.get(controller), Date.now()];
    if (lastBuild && !(build && isNewerBuild(build, lastBuild))) return { declined: {} };

    if (!timer) {
      this.#limiter.release(workflowId(controller, ref));
      return { build };
    }

    const reservation = { controller, ref, cause: timer.cause, at: now };
    const isRetry = timer.cause.startsWith('retry');
    // While hundreds of first passes are failing, retries would pile up on the role's queue, and keep it full long after.
    if (isRetry && this.#firstFailures.get(groupOf(reservation))?.isExhausted) {
      return { declined: { until: this.#bookTurn({ ...reservation, at: now + SECOND }) } };
    }
    if (now - (timer.bookedFor ?? 0) < TURN_LASTS) return { build };
    // Retries are limited even then, because they would use up the rate limit of the system that is failing.
    if (!isRetry && this.#slots.running <= NEARLY_IDLE) return { build };

    const until = this.#bookTurn(reservation);
    return until === now ? { build } : { declined: { until } };
  }

  /** Books the retry of a pass that has just failed. */
  reserve(retry: Reservation): number {
    if (retry.cause === FIRST_RETRY) this.#countFirstFailure(groupOf(retry));
    return this.#bookTurn(retry);
  }

  #countFirstFailure(group: string): void {
    for (const [other, budget] of this.#firstFailures) if (budget.isFull) this.#firstFailures.delete(other);
    const budget = this.#firstFailures.get(group) ?? new FailureBudget(this.#settings.backgroundRate);
    budget.spend();
    this.#firstFailures.set(group, budget);
  }

  #bookTurn(reservation: Reservation): number {
    const { controller, ref, cause, at } = reservation;
    // A first retry often succeeds, so it is not put behind those that have failed again.
    const kind = cause === FIRST_RETRY ? cause : cause.split(' ', 1)[0];
    const turn = this.#limiter.reserve(workflowId(controller, ref), `${groupOf(reservation)}/${kind}`, at);
    if (turn > at) this.#metrics.deferrals.observe({ controller }, (turn - at) / SECOND);
    return turn;
  }
}

function groupOf({ controller, ref }: Reservation): string {
  return [controller, ref.namespace].join('/');
}
