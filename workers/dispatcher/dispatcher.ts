/**
 * The dispatcher tells each object's workflow when the object changes. Reflectors feed a revision store, a queue
 * signals the changed revisions, a watchdog replaces stuck workflows, and a periodic resync finds what was missed.
 *
 * Guarantees: each managed object's workflow eventually learns of its latest revision. Each controller has its own
 * queue, so a flood of changes for one does not delay another.
 * Assumes: duplicate signals are harmless, because every replica does all of this.
 */
import { NotInstalledError } from '../../activities/kubernetes/discovery.ts';
import { parseObject } from '../../activities/kubernetes/parse.ts';
import { pause } from '../../lib/async.ts';
import { SECOND } from '../../resources/duration.ts';
import { messageOf } from '../../resources/errors.ts';
import { kindId } from '../../resources/kind.ts';
import { refOf, type Ref } from '../../resources/object.ts';
import { inScope } from '../../resources/scope.ts';
import type { Controller } from '../../workflows/api/controller.ts';
import { workflowId } from '../../workflows/lifecycle/protocol.ts';
import type { ProcessHost } from '../runtime/host.ts';
import type { Check } from '../telemetry/health.ts';
import { keepDeploymentRecord } from '../temporal/deployment.ts';
import { ensureSearchAttributes, SearchAttributesMissingError } from '../temporal/search-attributes.ts';
import type { WorkflowClient } from '../temporal/workflows.ts';
import { keepMeasuringBacklog } from './backlog.ts';
import { keepCounting } from './count-by-phase.ts';
import { ProgressMeter } from './progress.ts';
import type { ListWatch, Reflector } from './reflector.ts';
import type { RelatedEvent } from './related-index.ts';
import { ResyncLoop } from './resync-loop.ts';
import { RevisionStore } from './revision-store.ts';
import { SignalQueue, type PendingSignal } from './signal-queue.ts';
import { OldReplicas } from './takeover.ts';
import { Watchdog } from './watchdog.ts';

interface Context extends ProcessHost {
  /** Passes while Temporal is reachable. */
  reachable: Check;
  /** Passes unless a search attribute is known to be missing. */
  attributes: Check;
}

/** A controller that is switched off has no objects, so a resync completes the workflows that it left running. */
const NO_OBJECTS = { keys: () => [], observe: () => undefined, versionOf: () => undefined };

/** Runs until the host's signal is aborted. */
export async function dispatch(host: ProcessHost, reachable: Check): Promise<void> {
  const context = { ...host, reachable, attributes: host.health.check('search attributes') };
  const dispatchers = host.program.controllers.map((controller) => new Dispatcher(controller, context));
  const oldReplicas = new OldReplicas();
  void oldReplicas.watch(host);
  // These are not awaited, because a call that hangs must not delay the drain.
  void keepDeploymentRecord(host, () => waitForClaim(context));
  void context.attributes.waitUntilPassing(host.signal).then(() => keepCounting(context));
  void keepMeasuringBacklog(host);
  await Promise.all([keepSearchAttributes(context), ...dispatchers.map((dispatcher) => dispatcher.run(oldReplicas))]);
}

/** Waits until Temporal is reachable and this cluster holds the claim. Returns false if the dispatcher stops first. */
async function waitForClaim({ reachable, claimed, signal }: Context): Promise<boolean> {
  return (await reachable.waitUntilPassing(signal)) && claimed.waitUntilPassing(signal);
}

/** Like `waitForClaim`, but also waits for the search attributes. */
async function waitForTemporal(context: Context): Promise<boolean> {
  return (await context.attributes.waitUntilPassing(context.signal)) && waitForClaim(context);
}

/** The signal is aborted by the next outage. Temporal may return without its database, so the checks must run again. */
function untilOutage({ reachable, claimed, signal }: Context): AbortSignal {
  return AbortSignal.any([signal, reachable.failure, claimed.failure]);
}

async function keepSearchAttributes(context: Context) {
  const { attributes, temporal, settings, log, signal } = context;
  let knownMissing = false;
  while (await waitForClaim(context)) {
    let interval = 2 * SECOND;
    try {
      await ensureSearchAttributes(temporal);
      [knownMissing, interval] = [false, settings.compareInterval];
    } catch (error) {
      if (signal.aborted) return;
      if (error instanceof SearchAttributesMissingError) {
        knownMissing = true;
        attributes.fail(error.message);
      } else {
        // Carry on: signals need no visibility store, and Temporal rejects a start with an unknown attribute.
        log.warn({ error: messageOf(error) }, 'could not check the search attributes');
        interval = 10 * SECOND;
      }
    }
    if (!knownMissing) attributes.pass();
    await pause(interval, untilOutage(context));
  }
}

class Dispatcher {
  readonly #controller: Controller;
  readonly #context: Context;
  /** Undefined if the controller is switched off. */
  readonly #revisions: RevisionStore | undefined;
  readonly #reflectors: Reflector[];
  readonly #workflows: WorkflowClient;
  readonly #signals: SignalQueue;
  readonly #watchdog: Watchdog;
  readonly #resyncs: ResyncLoop;

  constructor(controller: Controller, context: Context) {
    const { metrics, signal } = context;
    const config = context.configs.get(controller.name);
    const labels = { controller: controller.name };
    const log = context.log.child(labels);
    this.#controller = controller;
    this.#context = { ...context, log };
    this.#revisions = config && new RevisionStore(controller, config, (...change) => this.#onChange(...change));
    this.#reflectors = this.#revisions?.sources(context.scope).map((source) => this.#createReflector(source)) ?? [];
    this.#workflows = context.workflowsOf(controller.name);
    this.#signals = new SignalQueue((pending) => this.#send(pending), signal);

    const objects = this.#revisions ?? NO_OBJECTS;
    const common = {
      objects,
      workflows: this.#workflows,
      waitForTemporal: () => waitForTemporal(context),
      log,
      signal,
    };
    this.#watchdog = new Watchdog({ ...common, onReplaced: () => metrics.replacements.inc(labels) });
    const interval = context.settings.compareInterval;
    const progress =
      config && new ProgressMeter({ ...labels, objects, observeOnly: config.observeOnly, interval, metrics, log });
    this.#resyncs = new ResyncLoop({
      ...common,
      controller: controller.name,
      liveVersionOf: async (key) => (await context.kubernetes().versionsOf(controller.kind, refOf(key), signal)).object,
      isManaged: (ref) => this.#isManaged(ref),
      signals: this.#signals,
      watchdog: this.#watchdog,
      interval,
      watches: this.#reflectors.map(({ check }) => check),
      untilOutage: () => untilOutage(context),
      onResynced(snapshot) {
        metrics.comparisons.inc(labels);
        progress?.measure(snapshot);
      },
    });
    // Prometheus sees no increase in a series that starts at 1.
    if (config) metrics.replacements.inc(labels, 0);
  }

  async run(oldReplicas: OldReplicas): Promise<void> {
    const watches = this.#reflectors.map((reflector) => reflector.run());
    // This is not awaited, because a list that hangs must not delay the drain.
    if (this.#revisions) void this.#resyncs.takeOverFrom(oldReplicas);
    await Promise.all([...watches, this.#resyncs.run(), this.#watchdog.run()]);
  }

  #createReflector(source: ListWatch): Reflector {
    const { createReflector, metrics, log, signal } = this.#context;
    const kind = kindId(source.kind);
    const onListed = (again: boolean, isRoutine: boolean) => {
      if (again) metrics.watchRestarts.inc({ kind });
      // A list shows only the latest state, but a pass may have seen a state in between.
      this.#resyncs.trigger({ isUrgent: !isRoutine });
    };
    metrics.watchRestarts.inc({ kind }, 0);
    return createReflector(source, { controller: this.#controller.name, log, signal, onListed });
  }

  #onChange(key: string, cause: string, resourceVersion?: string, related?: RelatedEvent): void {
    // Until every kind has been listed, revisions are incomplete.
    if (!this.#reflectors.every(({ synced }) => synced)) return;
    this.#signals.add({
      workflowId: workflowId(this.#controller.name, refOf(key)),
      key,
      causes: [cause],
      resourceVersion,
      since: Date.now(),
      selfCaused: related?.parent !== undefined && related.parent === this.#revisions?.uidOf(key),
      created: related?.verb === 'created',
      deleted: related?.verb === 'deleted',
    });
  }

  async #send(pending: PendingSignal): Promise<void> {
    if (!(await waitForTemporal(this.#context))) return;
    const log = this.#context.log.child({ resource: pending.workflowId });
    const observe = () => (pending.key === undefined ? undefined : this.#revisions?.observe(pending.key));
    try {
      if (pending.selfCaused) {
        // A lookup costs Temporal much less than a signal, and costs the worker nothing.
        const running = await this.#workflows.find(pending.workflowId);
        if (running && !running.busy) this.#watchdog.forget(pending.workflowId);
        if (!running || running.revision === observe()?.revision) return;
      }
      await this.#workflows.signal(pending, observe());
    } catch (error) {
      log.warn({ error: messageOf(error) }, 'could not signal the workflow; will try again');
      throw error;
    }
    this.#watchdog.watch(pending.workflowId, pending.key);
    this.#context.metrics.signals.inc({ controller: this.#controller.name });
    log.debug({ causes: pending.causes }, 'signalled');
  }

  async #isManaged(ref: Ref): Promise<boolean> {
    const { scope, signal } = this.#context;
    const { kind } = this.#controller;
    const watched = this.#reflectors[0]?.source.namespace ?? ref.namespace;
    if (!this.#revisions || watched !== ref.namespace) return false;
    try {
      const raw = await this.#context.kubernetes().getByListing(kind, ref, signal);
      return raw !== undefined && inScope(scope, raw) && this.#revisions.accepts(parseObject(kind, raw));
    } catch (error) {
      if (error instanceof NotInstalledError) return error.mayHaveObjects;
      throw error;
    }
  }
}
