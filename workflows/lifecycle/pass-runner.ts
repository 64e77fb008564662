/**
 * Runs one pass: it reads the object, calls the controller, and records the result in the workflow's state.
 *
 * Guarantees: an error in a pass becomes its result, and does not fail the workflow. A deletion cancels the whole pass,
 * and an edit cancels only its outside calls. The pass waits for its outside writes, except best-effort ones.
 * Assumes: each instance runs once, and `onChange` is called for every change that is signalled meanwhile.
 */
import { CancellationScope, isCancellation, log, proxySinks } from '@temporalio/workflow';
import type { InitialRead } from '../../activities/kubernetes/activities.ts';
import { objectReferenceOf, truncate } from '../../resources/event.ts';
import type { Health } from '../../resources/health.ts';
import { kindKey } from '../../resources/kind.ts';
import { isDeleting, REQUESTED_AT, type Ref, type Resource } from '../../resources/object.ts';
import type { Controller } from '../api/controller.ts';
import { clusterService, type ClusterSteps } from './cluster-service.ts';
import { DryRun, observeOnlyResult } from './dry-run.ts';
import { temporaryMemory } from './durable-context.ts';
import { healthOf, showHealth, type ReportOutcome } from './health.ts';
import { OutsideCalls } from './outside-calls.ts';
import { PassGuard } from './pass-guard.ts';
import type { PassContext } from './pass.ts';
import { Permits } from './permit.ts';
import type { Change, ObservedObject, ReconcileRequest, State } from './protocol.ts';
import { ReadSet } from './read-set.ts';
import { markCleanupOwed, runReconcile } from './reconcile.ts';
import {
  decideRequeue,
  interruptedBackoff,
  idleStateOf,
  INTERRUPTED,
  requeueAfterReport,
  resultOfError,
  type PassResult,
} from './requeue.ts';
import { manages } from './revision.ts';
import { createServiceClient, type StepContext } from './steps.ts';
import type { TaskBudget } from './task-budget.ts';
import type { StepReport, TelemetrySinks } from './telemetry.ts';
import type { TriggerQueue } from './trigger-queue.ts';
import { workflowRuntime } from './workflow-runtime.ts';
import type { WorkflowState } from './workflow-state.ts';

const { telemetry } = proxySinks<TelemetrySinks>();

/** Without this limit, a followed object that changes constantly would keep every pass from finishing. */
const MAX_RESTARTS_FOR_INPUTS = 3;

type PassInputs = Pick<PassContext, 'config' | 'readSet' | 'initial' | 'permits'>;

/** What lasts from one pass to the next. */
export interface WorkflowContext {
  controller: Controller;
  ref: Ref;
  workflowState: WorkflowState;
  triggers: TriggerQueue;
  budget: TaskBudget;
}

export class PassRunner {
  /** Known once the pass has read a well-formed object. */
  keepsLongRuns: boolean | undefined;
  readonly #context: WorkflowContext;
  readonly #request: ReconcileRequest;
  readonly #scope = new CancellationScope();
  readonly #outsideCalls = new OutsideCalls(
    () => this.#isSuperseded(),
    () => this.#publish({ superseded: true }),
  );
  readonly #steps: StepContext & { reports: StepReport[] };
  readonly #cluster: ClusterSteps;
  readonly #startedAt = Date.now();
  /** Known once the first read is done. */
  #readAt: number | undefined;
  #object: Resource | undefined;
  #readSet: ReadSet | undefined;
  /** Absent if the lifecycle must not write. */
  #permits: Permits | undefined;
  /** Absent if the lifecycle does not show this object's health, or must not write. */
  #health: InitialRead['health'];
  /** The generation that the pass has acted on. */
  #generation: number | undefined;
  #poll: number | undefined;
  /** The state of the object that was last signalled during the pass. */
  #observed: ObservedObject | undefined;

  constructor(context: WorkflowContext, request: ReconcileRequest) {
    this.#context = context;
    this.#request = request;
    this.#steps = {
      runtime: workflowRuntime,
      budget: context.budget,
      reports: [],
      background: request.scheduled || request.newBuild,
      outsideCalls: this.#outsideCalls,
      // A poll or a retry keeps the current phase, which saves upserts.
      onSlowStep: () => request.scheduled || context.workflowState.publish(this.phase),
    };
    this.#cluster = createServiceClient(clusterService, this.#steps);
  }

  get phase(): 'Deleting' | 'Reconciling' {
    return this.#object && isDeleting(this.#object) ? 'Deleting' : 'Reconciling';
  }

  onChange({ object: observed, newBuild }: Change): void {
    if (newBuild) return;
    this.#observed = observed;
    if (!this.#object) return;
    const gone = observed?.uid !== this.#object.metadata.uid;
    if (!gone && (!observed.deleting || isDeleting(this.#object))) return this.#outsideCalls.cancelIfSuperseded();

    if (this.#context.workflowState.state.superseded) this.#publish({ superseded: undefined });
    this.#scope.cancel();
  }

  /** Returns whether there is still an object to manage. */
  async run(): Promise<boolean> {
    let result: PassResult | undefined;
    try {
      const initialRead = await this.#readObject();
      if (initialRead.declined) return true;
      const inputs = await this.#prepare(initialRead);
      if (!inputs) return false;
      result = await this.#runReconcile(inputs);
    } catch (error) {
      if (isCancellation(error) && CancellationScope.current().consideredCancelled) throw error;
      if (isBug(error)) log.error('the controller has a bug', { stack: error.stack });
      result = this.#scope.consideredCancelled ? INTERRUPTED : resultOfError(error);
    }
    if (result) await this.#recordResult(result);
    return true;
  }

  async #readObject(): Promise<InitialRead> {
    const { controller, ref, workflowState } = this.#context;
    const { forced, sighting: observed, scheduled, newBuild } = this.#request;
    // Save `forced` first, so that the retry is still forced if the read fails.
    if (forced) workflowState.update({ forced: true });

    const { booked, nextPassAt = '', nextCause = 'timer', build } = workflowState.state;
    const initialRead = await this.#cluster.open({
      controller: controller.name,
      kind: kindKey(controller.kind),
      ref,
      ahead: observed?.followed ?? [],
      timer: scheduled ? { cause: nextCause, bookedFor: booked ? Date.parse(nextPassAt) : undefined } : undefined,
      lastBuild: newBuild ? build : undefined,
      style: controller.conditions,
    });
    workflowState.update(reservedAt(initialRead.declined?.until));
    return initialRead;
  }

  /** Returns undefined if there is no object to manage. */
  async #prepare(initial: InitialRead): Promise<PassInputs | undefined> {
    const { setup: config, reading: parsed, build, readAt, deselected, health } = initial;
    const { controller, workflowState } = this.#context;
    if (!config?.observeOnly) this.#health = health;
    if (!config || !parsed || !manages(controller, config, parsed)) {
      const wasManaged = deselected && deselected.object.metadata.uid === workflowState.state.uid;
      if (wasManaged && !config?.observeOnly) await markCleanupOwed(controller, deselected, this.#cluster);
      if (health?.uid === workflowState.state.uid) await this.#withdrawHealth();
      workflowState.update({ revision: undefined, nextPassAt: undefined });
      return undefined;
    }
    this.#object = parsed.object;
    this.#generation = parsed.object.metadata.generation;
    this.#readAt = readAt;
    if (config.observeOnly) this.#steps.dryRun = new DryRun();
    workflowState.identify(parsed.object.metadata.uid);

    const requestedAt = parsed.object.metadata.annotations?.[REQUESTED_AT];
    const requested = requestedAt !== undefined && requestedAt !== workflowState.state.requestedAt;
    if (requested) this.#request.causes.push(`forced: ${REQUESTED_AT}`);
    const forced = workflowState.state.forced || this.#request.forced || requested;
    workflowState.update({ build, requestedAt, forced, approval: undefined });

    if (parsed.flaw === undefined) {
      this.#poll = controller.poll?.(parsed.object, config.settings);
      this.keepsLongRuns = controller.keepsLongRuns?.(parsed.object);
    }
    const readSet = new ReadSet(controller, config, parsed, readAt);
    // In histories from version 0.1.0 the read has no build and edits cancel nothing. They must replay that way.
    if (build) this.#readSet = readSet;
    if (!config.observeOnly) this.#permits = new Permits(controller.name, readSet, initial.notes);
    return { config, initial, readSet, permits: this.#permits };
  }

  #isSuperseded(): boolean {
    const [readSet, observed] = [this.#readSet, this.#observed];
    if (!readSet || !observed || this.#scope.consideredCancelled) return false;
    const mayRestart = (this.#context.workflowState.state.restarts ?? 0) < MAX_RESTARTS_FOR_INPUTS;
    return readSet.isEdited(observed) || (mayRestart && readSet.isInputChanged(observed));
  }

  #publish(changes: Partial<State>): void {
    this.#context.workflowState.update(changes);
    this.#context.workflowState.publish(this.phase);
  }

  /** Returns undefined if the object is suspended, or waits only for other finalizers. */
  async #runReconcile(inputs: PassInputs): Promise<PassResult | undefined> {
    const { controller, workflowState, triggers } = this.#context;
    try {
      const idle = idleStateOf(controller, inputs.readSet.own.object);
      if (idle) {
        if (idle.phase === 'Deleting') await this.#withdrawHealth();
        workflowState.recordIdle(idle);
        return undefined;
      }
      const guard = new PassGuard();
      const steps = { ...this.#steps, guard };
      const { dryRun } = steps;
      const memory = dryRun ? temporaryMemory() : workflowState;
      const retryDueAt = interruptedBackoff(workflowState.state, this.#request.causes);
      const context = { ...inputs, controller, forced: workflowState.state.forced ?? false, retryDueAt, memory, steps };
      const pass = () => guard.run(() => this.#scope.run(() => runReconcile(context)));
      return dryRun ? observeOnlyResult(dryRun, await dryRun.run(pass)) : await pass();
    } finally {
      // When one of several concurrent calls fails, the pass ends, but another call may still be writing.
      if (this.#readSet) await this.#outsideCalls.waitForWrites();
      const signalled = this.#request.sighting?.revision ?? workflowState.state.revision;
      const { revision, inconsistent } = inputs.readSet.close(signalled);
      workflowState.update({ revision, resourceVersion: inputs.readSet.own.object.metadata.resourceVersion });
      if (inconsistent) triggers.addCause('changed during the pass');
      // The pass may have edited its own object's spec.
      else this.#generation = inputs.readSet.own.object.metadata.generation;
    }
  }

  async #recordResult(result: PassResult): Promise<void> {
    const { workflowState, triggers } = this.#context;
    const { causes, sighting: observed } = this.#request;
    const requeueInput = { now: Date.now(), poll: this.#poll, changed: observed !== undefined };
    const { state, outcome, again } = decideRequeue(workflowState.state, result, requeueInput);
    const { reason, message } = state;
    const cleaningUp = this.phase === 'Deleting' && !this.#steps.dryRun;
    const phase = cleaningUp ? 'Deleting' : state.phase;

    const warns = (outcome === 'blocked' || outcome === 'failed') && !this.#steps.dryRun;
    const reservedFor = warns ? await this.#recordWarning(state) : undefined;
    const cleanedUp = cleaningUp && outcome === 'converged';
    const shown = await this.#showHealth(cleanedUp ? undefined : healthOf(state));
    const hasOutcome = result.type !== 'stale' || outcome === 'failed';
    const told = hasOutcome && !cleaningUp && (await this.#permits?.report(state, this.#steps));
    const report = told === 'failed' ? told : shown;
    if (again) triggers.addCause('fresh read');
    if (cleanedUp) triggers.addCause('cleaned up');

    const changedAt = state.changedAt ?? observed?.since;
    const [start, end] = [this.#startedAt, Date.now()];
    const summary = { causes, outcome, reason, message: message && truncate(message, 300) };
    workflowState.update({
      ...state,
      ...requeueAfterReport(state, report, requeueInput.now),
      ...reservedAt(reservedFor),
      phase,
      changedAt: outcome === 'converged' ? undefined : changedAt,
    });
    workflowState.record({ startedAt: new Date(this.#readAt ?? start).toISOString(), ...summary }, end - start);

    const { traceparent, tracestate } = this.#object?.metadata.annotations ?? {};
    telemetry.passEnded({
      ...summary,
      phase,
      start,
      end,
      steps: this.#steps.reports,
      changedAt: outcome === 'converged' ? changedAt : undefined,
      trace: { traceparent, tracestate },
    });
  }

  async #showHealth(health: Health | undefined): Promise<ReportOutcome> {
    if (!health || !this.#health) return 'reported';
    const { controller, ref } = this.#context;
    const report = { ref, uid: this.#health.uid, generation: this.#generation, health };
    return showHealth(this.#cluster, controller, report, this.#health);
  }

  /** Throws if another attempt may succeed, because nothing else would start a pass that removes the marks. */
  async #withdrawHealth(): Promise<void> {
    if ((await this.#showHealth({ phase: 'Withdrawn' })) !== 'failed') return;
    this.#health = undefined;
    throw new Error('could not remove the health from the object; the log says why');
  }

  /** Records a Warning Event. For a failed pass, it returns the time that the worker has reserved for the retry. */
  async #recordWarning({ phase, reason, message = '', nextCause: cause = '', nextPassAt = '' }: State) {
    if (!this.#object || !reason) return undefined;
    const { controller, ref } = this.#context;
    const reservation = { controller: controller.name, ref, cause, at: Date.parse(nextPassAt) };
    const retry = phase === 'Retrying' ? reservation : undefined;
    return this.#cluster.event({ about: objectReferenceOf(this.#object), type: 'Warning', reason, message, retry });
  }
}

function reservedAt(time: number | undefined): Partial<State> {
  return typeof time === 'number' ? { booked: true, nextPassAt: new Date(time).toISOString() } : {};
}

function isBug(error: unknown): error is Error {
  return error instanceof TypeError || error instanceof RangeError || error instanceof ReferenceError;
}
