/**
 * Keeps Temporal's view equal to the cluster's. Watches feed a tracker, which notices changed revisions; an outbox
 * signals them; a watchdog replaces workflows that are stuck; and a periodic comparison catches whatever slipped
 * through. Every replica does all of it.
 */
import type { KubernetesClient } from '../../activities/kubernetes/client.ts';
import { NotInstalledError } from '../../activities/kubernetes/discovery.ts';
import { parseObject } from '../../activities/kubernetes/parse.ts';
import { pause } from '../../lib/async.ts';
import type { ControllerConfig } from '../../resources/controller-config.ts';
import { SECOND } from '../../resources/duration.ts';
import { messageOf } from '../../resources/errors.ts';
import { kindId, type Kind } from '../../resources/kind.ts';
import { refOf, type Ref } from '../../resources/object.ts';
import { inScope, type Scope } from '../../resources/scope.ts';
import type { Controller } from '../../workflows/api/controller.ts';
import { workflowId } from '../../workflows/lifecycle/protocol.ts';
import type { Settings } from '../config/settings.ts';
import type { Program } from '../program/program.ts';
import type { Check, Health } from '../telemetry/health.ts';
import type { Logger } from '../telemetry/log.ts';
import type { Metrics } from '../telemetry/metrics.ts';
import type { TemporalClient } from '../temporal/client.ts';
import { ensureSearchAttributes, SearchAttributesMissingError } from '../temporal/search-attributes.ts';
import { WorkflowClient } from '../temporal/workflows.ts';
import { keepCounting } from './count-by-phase.ts';
import { OldReplicas } from './old-replicas.ts';
import { Reflector, type ListWatch } from './reflector.ts';
import type { RelatedEvent } from './related-index.ts';
import type { ResyncContext } from './resync.ts';
import { ResyncLoop } from './resync-loop.ts';
import { RevisionStore } from './revision-store.ts';
import { SignalQueue, type PendingSignal } from './signal-queue.ts';
import { Watchdog } from './watchdog.ts';

export interface DispatcherContext {
  program: Program;
  configs: ReadonlyMap<string, ControllerConfig>;
  scope: Scope;
  /** Of this process's configuration. */
  fingerprint: string;
  settings: Settings;
  api: KubernetesClient;
  temporal: TemporalClient;
  /** Passes while Temporal is reachable. */
  reachable: Check;
  /** Passes while the namespace is this cluster's. */
  claimed: Check;
  health: Health;
  log: Logger;
  metrics: Metrics;
  signal: AbortSignal;
}

/** What a controller that is switched off manages. Comparing with it completes the workflows that it left. */
const NOTHING: ResyncContext['objects'] = { keys: () => [], view: () => undefined, versionOf: () => undefined };

/** Runs until the signal is aborted. Controllers share no queue, so that a flood for one does not delay another. */
export async function dispatch(context: DispatcherContext): Promise<void> {
  const attributes = context.health.check('search attributes');
  const oldReplicas = new OldReplicas();
  const dispatchers = context.program.controllers.map(
    (controller) => new Dispatcher(controller, attributes, oldReplicas, context),
  );
  void oldReplicas.watch(context.program.name, context);
  // Not waited for: a count that hangs must not hold up the drain.
  void attributes.passing(context.signal).then(() => countResources(context));
  await Promise.all([keepSearchAttributes(attributes, context), ...dispatchers.map((one) => one.run())]);
}

function countResources(context: DispatcherContext): Promise<void> {
  const { configs, temporal, program } = context;
  return keepCounting(
    new Map([...configs.keys()].map((name) => [name, new WorkflowClient(temporal, name, program.name)])),
    context,
  );
}

/** Waits until it is reachable, and ours. False if the dispatcher was stopped instead. */
async function temporalOpen({ reachable, claimed, signal }: DispatcherContext): Promise<boolean> {
  return (await reachable.passing(signal)) && claimed.passing(signal);
}

/** Aborted when Temporal goes away. It may come back without its database, so what was checked is checked again. */
function untilOutage({ reachable, claimed, signal }: DispatcherContext): AbortSignal {
  return AbortSignal.any([signal, reachable.failure, claimed.failure]);
}

async function keepSearchAttributes(check: Check, context: DispatcherContext) {
  const { temporal, settings, log, signal } = context;
  let knownMissing = false;
  while (await temporalOpen(context)) {
    let interval = 2 * SECOND;
    try {
      await ensureSearchAttributes(temporal);
      [knownMissing, interval] = [false, settings.compareInterval];
    } catch (error) {
      if (signal.aborted) return;
      if (error instanceof SearchAttributesMissingError) {
        knownMissing = true;
        check.fail(error.message);
      } else {
        // Signals work without the visibility store, and Temporal refuses to start a workflow with an unknown attribute.
        log.warn({ error: messageOf(error) }, 'could not check the search attributes');
        interval = 10 * SECOND;
      }
    }
    if (!knownMissing) check.pass();
    await pause(interval, untilOutage(context));
  }
}

class Dispatcher {
  readonly #name: string;
  readonly #kind: Kind;
  readonly #context: DispatcherContext;
  readonly #attributes: Check;
  readonly #oldReplicas: OldReplicas;
  readonly #log: Logger;
  /** Absent if the controller is switched off. */
  readonly #revisions: RevisionStore | undefined;
  readonly #workflows: WorkflowClient;
  readonly #signals: SignalQueue;
  readonly #watchdog: Watchdog;
  readonly #sources: ListWatch[];
  readonly #reflectors: Reflector[];
  readonly #watchChecks: Check[] = [];
  readonly #resyncs: ResyncLoop;

  constructor(controller: Controller, attributes: Check, oldReplicas: OldReplicas, context: DispatcherContext) {
    const { api, metrics, signal } = context;
    const setup = context.configs.get(controller.name);
    this.#name = controller.name;
    this.#kind = controller.kind;
    this.#context = context;
    this.#attributes = attributes;
    this.#oldReplicas = oldReplicas;
    this.#log = context.log.child({ controller: controller.name });
    this.#revisions = setup && new RevisionStore(controller, setup, (...change) => this.#onChange(...change));
    this.#sources = this.#revisions?.sources(context.scope) ?? [];
    this.#reflectors = this.#sources.map((source) => this.#createReflector(source));
    this.#workflows = new WorkflowClient(context.temporal, controller.name, context.program.name);
    this.#signals = new SignalQueue((pendingSignal) => this.#send(pendingSignal), signal);
    this.#watchdog = new Watchdog({
      workflows: this.#workflows,
      view: (key) => this.#revisions?.view(key),
      usable: () => this.#temporalUsable(),
      onReplaced: () => metrics.replacements.inc({ controller: this.#name }),
      log: this.#log,
      signal,
    });
    const sides: ResyncContext = {
      controller: this.#name,
      objects: this.#revisions ?? NOTHING,
      liveVersionOf: async (key) => (await api.versionsOf(this.#kind, refOf(key), signal)).object,
      isManaged: (ref) => this.#isManaged(ref),
      workflows: this.#workflows,
      signals: this.#signals,
      watchdog: this.#watchdog,
    };
    this.#resyncs = new ResyncLoop(sides, {
      interval: context.settings.compareInterval,
      watches: this.#watchChecks,
      usable: () => this.#temporalUsable(),
      untilOutage: () => untilOutage(context),
      onResynced: () => metrics.comparisons.inc({ controller: this.#name }),
      log: this.#log,
      signal,
    });
    // Prometheus sees no increase in a series that is born at 1.
    if (setup) metrics.replacements.inc({ controller: this.#name }, 0);
  }

  async run(): Promise<void> {
    const watches = this.#reflectors.map((reflector) => reflector.run());
    // Not waited for: a list that hangs must not hold up the drain.
    if (this.#revisions) void this.#resyncs.takeOverFrom(this.#oldReplicas);
    await Promise.all([...watches, this.#resyncs.run(), this.#watchdog.run()]);
  }

  #createReflector(source: ListWatch): Reflector {
    const { api, health, metrics, settings, signal } = this.#context;
    const kind = kindId(source.kind);
    const onListed = (again: boolean) => {
      if (again) metrics.watchRestarts.inc({ kind });
      // A list shows where things ended up, not what happened in between, which a pass may have seen.
      this.#resyncs.nudge();
    };
    const check = health.check(`watch of ${kind}`);
    this.#watchChecks.push(check);
    const onHeard = metrics.watchContact.add(this.#name, kind);
    const { relistInterval } = settings;
    metrics.watchRestarts.inc({ kind }, 0);
    return new Reflector(source, { api, check, log: this.#log, signal, relistInterval, onListed, onHeard });
  }

  #onChange(key: string, cause: string, resourceVersion: string | undefined, related?: RelatedEvent): void {
    // Until every kind has been listed, revisions are incomplete.
    if (!this.#reflectors.every(({ synced }) => synced)) return;
    this.#signals.add({
      workflowId: workflowId(this.#name, refOf(key)),
      key,
      causes: [cause],
      resourceVersion,
      since: Date.now(),
      selfCaused: related?.parent !== undefined && related.parent === this.#revisions?.uidOf(key),
      created: related?.verb === 'created',
      deleted: related?.verb === 'deleted',
    });
  }

  async #send(pendingSignal: PendingSignal): Promise<void> {
    if (!(await this.#temporalUsable())) return;
    const log = this.#log.child({ resource: pendingSignal.workflowId });
    const view = () => (pendingSignal.key === undefined ? undefined : this.#revisions?.view(pendingSignal.key));
    try {
      if (pendingSignal.selfCaused) {
        // A look-up costs Temporal a fraction of what a signal does, and the worker nothing.
        const running = await this.#workflows.find(pendingSignal.workflowId);
        if (running && !running.busy) this.#watchdog.forget(pendingSignal.workflowId);
        if (!running || running.revision === view()?.revision) return;
      }
      await this.#workflows.signal(pendingSignal, view());
    } catch (error) {
      log.warn({ error: messageOf(error) }, 'could not signal the workflow; will try again');
      throw error;
    }
    this.#watchdog.watch(pendingSignal.workflowId, pendingSignal.key);
    this.#context.metrics.signals.inc({ controller: this.#name });
    log.debug({ causes: pendingSignal.causes }, 'signalled');
  }

  async #isManaged(ref: Ref): Promise<boolean> {
    const { api, scope, signal } = this.#context;
    const watched = this.#sources[0]?.namespace ?? ref.namespace;
    if (!this.#revisions || watched !== ref.namespace) return false;
    try {
      const raw = await api.getByListing(this.#kind, ref, signal);
      return raw !== undefined && inScope(scope, raw) && this.#revisions.accepts(parseObject(this.#kind, raw));
    } catch (error) {
      if (error instanceof NotInstalledError) return error.mayHaveObjects;
      throw error;
    }
  }

  /** Waits until it is. False if the dispatcher was stopped instead. */
  async #temporalUsable(): Promise<boolean> {
    return (await this.#attributes.passing(this.#context.signal)) && temporalOpen(this.#context);
  }
}
