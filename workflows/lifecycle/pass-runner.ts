import { CancellationScope, isCancellation, log, proxySinks } from '@temporalio/workflow';
import type { InitialRead } from '../../activities/kubernetes/activities.ts';
import { objectReferenceOf, truncate } from '../../resources/event.ts';
import { kindKey } from '../../resources/kind.ts';
import { isDeleting, REQUESTED_AT, SUSPEND, type Ref, type Resource } from '../../resources/object.ts';
import type { Controller } from '../api/controller.ts';
import type { Client } from '../api/service.ts';
import { markCleanupOwed } from './cleanup-owed.ts';
import { clusterService } from './cluster.ts';
import { DryRun, observeOnlyResult } from './dry-run.ts';
import { finalizerAction } from './finalizer.ts';
import { OutsideCalls } from './outside-calls.ts';
import { PassGuard } from './pass-guard.ts';
import type { Change, ObservedObject, ReconcileRequest, State } from './protocol.ts';
import { ReadSet } from './read-set.ts';
import { runReconcile, type PassInputs } from './reconcile.ts';
import { decideRequeue, idleState, resultOfError, type PassResult } from './requeue.ts';
import { manages } from './revision.ts';
import { createServiceClient, type StepContext } from './steps.ts';
import type { TaskBudget } from './task-budget.ts';
import type { StepReport, TelemetrySinks } from './telemetry.ts';
import type { TriggerQueue } from './trigger-queue.ts';
import type { WorkflowState } from './workflow-state.ts';

const INTERRUPTED: PassResult = {
  type: 'stale',
  reason: 'Interrupted',
  message: 'the object was deleted during the pass',
};

const { telemetry } = proxySinks<TelemetrySinks>();

/** An object that changes all the time must not keep every pass of its followers from ending. */
const MAX_RESTARTS_FOR_INPUTS = 3;

/** What lasts from one pass to the next. */
export interface WorkflowContext {
  controller: Controller;
  ref: Ref;
  workflowState: WorkflowState;
  triggers: TriggerQueue;
  budget: TaskBudget;
}

/** One pass in flight: it reads the object, lets the controller act, and enters the outcome in the journal. */
export class PassRunner {
  readonly #controller: Controller;
  readonly #ref: Ref;
  readonly #request: ReconcileRequest;
  readonly #workflowState: WorkflowState;
  readonly #triggers: TriggerQueue;
  readonly #scope = new CancellationScope();
  readonly #outsideCalls = new OutsideCalls(
    () => this.#isSuperseded(),
    () => this.#announce({ superseded: true }),
  );
  readonly #steps: StepContext & { reports: StepReport[] };
  readonly #cluster: Client<typeof clusterService>;
  readonly #launchedAt = Date.now();
  /** Known once the first read is done. */
  #readAt: number | undefined;
  #object: Resource | undefined;
  #readSet: ReadSet | undefined;
  #poll: number | undefined;
  /** The last one signalled during the pass. */
  #sighting: ObservedObject | undefined;

  constructor({ controller, ref, workflowState, triggers, budget }: WorkflowContext, request: ReconcileRequest) {
    this.#controller = controller;
    this.#ref = ref;
    this.#request = request;
    this.#workflowState = workflowState;
    this.#triggers = triggers;
    this.#steps = {
      budget,
      reports: [],
      background: request.scheduled || request.newBuild,
      outsideCalls: this.#outsideCalls,
      // A poll or a retry keeps the phase that it has, so that it costs no upserts.
      onSlowStep: () => request.scheduled || workflowState.publish(this.phase),
    };
    this.#cluster = createServiceClient(clusterService, this.#steps);
  }

  get phase(): 'Deleting' | 'Reconciling' {
    return this.#object && isDeleting(this.#object) ? 'Deleting' : 'Reconciling';
  }

  /** A deletion interrupts the whole pass. An edit calls off only its outside calls. */
  onChange({ object: sighting, newBuild }: Change): void {
    if (newBuild) return;
    this.#sighting = sighting;
    if (!this.#object) return;
    const gone = sighting?.uid !== this.#object.metadata.uid;
    if (!gone && (!sighting.deleting || isDeleting(this.#object))) return this.#outsideCalls.cancelIfSuperseded();

    if (this.#workflowState.state.superseded) this.#announce({ superseded: undefined });
    this.#scope.cancel();
  }

  /** Returns whether there is still an object to manage. */
  async run(): Promise<boolean> {
    let result: PassResult | undefined;
    try {
      const initialRead = await this.#open();
      if (initialRead.declined) return true;
      const inputs = await this.#begin(initialRead);
      if (!inputs) return false;
      result = await this.#runReconcile(inputs);
    } catch (error) {
      if (isCancellation(error) && CancellationScope.current().consideredCancelled) throw error;
      if (isBug(error)) log.error('the controller has a bug', { stack: error.stack });
      result = this.#scope.consideredCancelled ? INTERRUPTED : resultOfError(error);
    }
    if (result) await this.#settle(result);
    return true;
  }

  async #open(): Promise<InitialRead> {
    const [controller, workflowState, request] = [this.#controller, this.#workflowState, this.#request];
    // Save `forced` first, so that the retry is still forced if the read fails.
    if (request.forced) workflowState.update({ forced: true });

    const { booked, nextPassAt = '', nextCause = 'timer', build } = workflowState.state;
    const initialRead = await this.#cluster.open({
      controller: controller.name,
      kind: kindKey(controller.kind),
      ref: this.#ref,
      ahead: request.sighting?.followed ?? [],
      timer: request.scheduled
        ? { cause: nextCause, bookedFor: booked ? Date.parse(nextPassAt) : undefined }
        : undefined,
      lastBuild: request.newBuild ? build : undefined,
    });
    workflowState.update(turnAt(initialRead.declined?.until));
    return initialRead;
  }

  /** Undefined if there is no object to manage. */
  async #begin({ setup, build, reading, readAt, ahead, deselected }: InitialRead): Promise<PassInputs | undefined> {
    const [controller, workflowState, request] = [this.#controller, this.#workflowState, this.#request];
    if (!setup || !reading || !manages(controller, setup, reading)) {
      const wasOurs = deselected && deselected.object.metadata.uid === workflowState.state.uid;
      if (wasOurs && !setup?.observeOnly) await markCleanupOwed(controller, deselected, this.#cluster);
      workflowState.update({ revision: undefined, nextPassAt: undefined });
      return undefined;
    }
    this.#object = reading.object;
    this.#readAt = readAt;
    if (setup.observeOnly) this.#steps.dryRun = new DryRun();
    workflowState.identify(reading.object.metadata.uid);

    const requestedAt = reading.object.metadata.annotations?.[REQUESTED_AT];
    const requested = requestedAt !== undefined && requestedAt !== workflowState.state.requestedAt;
    if (requested) request.causes.push(`forced: ${REQUESTED_AT}`);
    workflowState.update({ build, requestedAt, forced: workflowState.state.forced || request.forced || requested });

    if (reading.flaw === undefined) this.#poll = controller.poll?.(reading.object, setup.settings);
    const readSet = new ReadSet(controller, setup, reading, readAt);
    // Version 0.1.0 names no build and calls nothing off, and its histories must replay as they ran.
    if (build) this.#readSet = readSet;
    return { setup, ahead, readSet };
  }

  #isSuperseded(): boolean {
    const [readSet, sighting] = [this.#readSet, this.#sighting];
    if (!readSet || !sighting || this.#scope.consideredCancelled) return false;
    const mayRestart = (this.#workflowState.state.restarts ?? 0) < MAX_RESTARTS_FOR_INPUTS;
    return readSet.isEdited(sighting) || (mayRestart && readSet.isInputChanged(sighting));
  }

  #announce(changes: Partial<State>): void {
    this.#workflowState.update(changes);
    this.#workflowState.publish(this.phase);
  }

  /** Gives no ending for an object that is at rest. */
  async #runReconcile(inputs: PassInputs): Promise<PassResult | undefined> {
    const [controller, workflowState, request] = [this.#controller, this.#workflowState, this.#request];
    try {
      const resting = idleStateOf(controller, inputs.readSet.own.object);
      if (resting) {
        workflowState.update({ ...resting, changedAt: undefined });
        return undefined;
      }
      const guard = new PassGuard();
      const steps = { ...this.#steps, guard };
      const context = { ...inputs, controller, forced: workflowState.state.forced ?? false, steps };
      const pass = () => guard.run(() => this.#scope.run(() => runReconcile(context)));
      const { dryRun } = this.#steps;
      return dryRun ? observeOnlyResult(dryRun, await dryRun.run(pass)) : await pass();
    } finally {
      // Of calls that were made side by side, the first to fail ends the pass. A write among the others goes on.
      if (this.#readSet) await this.#outsideCalls.writesEnded();
      const { revision, inconsistent } = inputs.readSet.close(
        request.sighting?.revision ?? workflowState.state.revision,
      );
      workflowState.update({ revision, resourceVersion: inputs.readSet.own.object.metadata.resourceVersion });
      if (inconsistent) this.#triggers.note('changed during the pass');
    }
  }

  async #settle(result: PassResult): Promise<void> {
    const [workflowState, { causes, sighting }] = [this.#workflowState, this.#request];
    const requeueInput = { now: Date.now(), poll: this.#poll, changed: sighting !== undefined };
    const { state, outcome, again } = decideRequeue(workflowState.state, result, requeueInput);
    const { reason, message } = state;
    const cleaningUp = this.phase === 'Deleting' && !this.#steps.dryRun;
    const phase = cleaningUp ? 'Deleting' : state.phase;

    const warns = (outcome === 'blocked' || outcome === 'failed') && !this.#steps.dryRun;
    const turn = warns ? await this.#warn(state) : undefined;
    if (again) this.#triggers.note('fresh read');
    if (cleaningUp && outcome === 'converged') this.#triggers.note('cleaned up');

    const changedAt = state.changedAt ?? sighting?.since;
    const [start, end] = [this.#launchedAt, Date.now()];
    const summary = { causes, outcome, reason, message: message && truncate(message, 300) };
    workflowState.update({
      ...state,
      ...turnAt(turn),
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

  /** Records a Warning Event. For a failed pass, it gives the time of the turn that the worker has booked for the retry. */
  async #warn({ phase, reason, message = '', nextCause: cause = '', nextPassAt = '' }: State) {
    if (!this.#object || !reason) return undefined;
    const booking = {
      controller: this.#controller.name,
      ref: this.#ref,
      cause,
      at: Date.parse(nextPassAt),
    };
    const retry = phase === 'Retrying' ? booking : undefined;
    return this.#cluster.event({ about: objectReferenceOf(this.#object), type: 'Warning', reason, message, retry });
  }
}

function turnAt(time: number | undefined): Partial<State> {
  return typeof time === 'number' ? { booked: true, nextPassAt: new Date(time).toISOString() } : {};
}

/** The state of an object that gets no pass: it is suspended, or on its way out and needs nothing from us. */
function idleStateOf(controller: Controller, object: Resource): Partial<State> | undefined {
  const { annotations, finalizers } = object.metadata;
  const action = finalizerAction(controller, object.metadata);
  if (action === 'cleanup') return undefined;
  if (action === 'wait-for-others') {
    return idleState('Deleting', 'AwaitingFinalizers', `finalizers left: ${finalizers?.join(', ') ?? 'none'}`);
  }
  const suspension = annotations?.[SUSPEND];
  return suspension === undefined ? undefined : idleState('Suspended', 'Suspended', suspension);
}

function isBug(error: unknown): error is Error {
  return error instanceof TypeError || error instanceof RangeError || error instanceof ReferenceError;
}
