/**
 * Measures the trouble that a phase does not show: a workflow that owes a pass and does not finish one, and a resource
 * that keeps getting passes and never converges. It makes no calls, and works on what each resync has read.
 *
 * Guarantees: a workflow that finishes passes builds up no lag, even if its object changes faster. Measurements that no
 * resync renews are withdrawn, so that they cannot outweigh those of another replica.
 * Assumes: this process's clock agrees with Temporal's to within seconds.
 */
import { MINUTE, SECOND } from '../../resources/duration.ts';
import { refOf } from '../../resources/object.ts';
import { workflowId, type Phase } from '../../workflows/lifecycle/protocol.ts';
import { isPlannedWait } from '../../workflows/lifecycle/requeue.ts';
import type { Logger } from '../telemetry/log.ts';
import type { Metrics } from '../telemetry/metrics.ts';
import type { Snapshot } from './resync.ts';
import type { RevisionStore } from './revision-store.ts';

const UNCONVERGED: Phase[] = ['Reconciling', 'Waiting', 'Blocked', 'Retrying', 'Deleting'];
const LOG_LAG_FROM = MINUTE;
/** How many of the workflows that are furthest behind the log names. */
const MAX_LOGGED = 5;
/** In milliseconds, for a paced resync on a slow visibility store. */
const RESYNC_TIME_PER_WORKFLOW = 5;

interface ProgressContext {
  controller: string;
  objects: Pick<RevisionStore, 'observe'>;
  observeOnly: boolean | undefined;
  /** The time between resyncs. */
  interval: number;
  metrics: Metrics;
  log: Logger;
}

interface Lag {
  /** Changes whenever the workflow finishes a pass. */
  position: string;
  since: number;
}

export class ProgressMeter {
  readonly #context: ProgressContext;
  /** The workflows that are behind, by their object's key. */
  #behind = new Map<string, Lag>();
  #expiry: NodeJS.Timeout | undefined;

  constructor(context: ProgressContext) {
    this.#context = context;
  }

  measure(snapshot: Snapshot): void {
    this.#measureLag(snapshot);
    this.#measureConvergence(snapshot);
    clearTimeout(this.#expiry);
    const period = this.#context.interval + snapshot.workflows.size * RESYNC_TIME_PER_WORKFLOW;
    this.#expiry = setTimeout(() => this.#withdraw(), 2 * period + MINUTE).unref();
  }

  #measureLag({ takenAt, workflows }: Snapshot): void {
    const { controller, objects, metrics, log } = this.#context;
    const behind = new Map<string, Lag>();
    for (const [key, workflow] of workflows) {
      const object = objects.observe(key);
      const { revision, passes, phase, nextPassAt = '' } = workflow ?? {};
      const dueAt = Date.parse(nextPassAt);
      const overdue = dueAt < takenAt;
      if (!object || (revision === object.revision && phase !== 'Reconciling' && !overdue)) continue;

      const [position, earlier] = [`${object.uid}/${passes}/${revision}`, this.#behind.get(key)];
      const since = earlier?.position === position ? earlier.since : overdue ? dueAt : takenAt;
      behind.set(key, { position, since });
    }
    this.#behind = behind;

    const worst = [...behind].sort(([, a], [, b]) => a.since - b.since).slice(0, MAX_LOGGED);
    const lags = worst.map(([key, { since }]) => ({ key, lag: takenAt - since }));
    metrics.behind.set({ controller }, behind.size);
    metrics.lag.set({ controller }, (lags[0]?.lag ?? 0) / SECOND);
    for (const { key, lag } of lags) {
      const fields = { resource: workflowId(controller, refOf(key)), seconds: Math.round(lag / SECOND) };
      if (lag >= LOG_LAG_FROM) log.warn(fields, 'the workflow is behind');
    }
  }

  #measureConvergence({ takenAt, workflows }: Snapshot): void {
    const { controller, observeOnly, metrics } = this.#context;
    const oldest = new Map<Phase | undefined, number>();
    for (const workflow of workflows.values()) {
      // A resource that Steward would change is meant to stay `Waiting` for as long as Steward only observes.
      if (!workflow?.since || (observeOnly && workflow.phase === 'Waiting')) continue;
      // A change policy that is in trouble has metrics of its own.
      if (isPlannedWait(workflow)) continue;
      const age = takenAt - Date.parse(workflow.since);
      if (age > (oldest.get(workflow.phase) ?? 0)) oldest.set(workflow.phase, age);
    }
    for (const phase of UNCONVERGED) metrics.unconverged.set({ controller, phase }, (oldest.get(phase) ?? 0) / SECOND);
  }

  #withdraw(): void {
    const { controller, metrics } = this.#context;
    metrics.behind.remove({ controller });
    metrics.lag.remove({ controller });
    for (const phase of UNCONVERGED) metrics.unconverged.remove({ controller, phase });
  }
}
