import { CancellationScope, isCancellation, log, proxySinks } from '@temporalio/workflow';
import type { Opening } from '../../activities/kubernetes/activities.ts';
import { shorten, subjectOf } from '../../resources/event.ts';
import { kindKey } from '../../resources/kind.ts';
import { isDeleting, REQUESTED_AT, SUSPEND } from '../../resources/object.ts';
import type { Ref, Resource } from '../../resources/object.ts';
import type { Controller } from '../api/controller.ts';
import type { Change, Demand, Sighting, State } from './protocol.ts';
import { holdsFinalizer, manages } from './revision.ts';
import type { Client } from '../api/service.ts';
import type { StepReport, TelemetrySinks } from './telemetry.ts';
import { act, type Opened } from './reconcile.ts';
import { markCleanupOwed } from './cleanup-owed.ts';
import { clusterService } from './cluster.ts';
import type { Inbox } from './trigger-queue.ts';
import type { Journal } from './workflow-state.ts';
import { Ledger } from './read-set.ts';
import { OutsideCalls } from './outside-calls.ts';
import { PassGuard } from './pass-guard.ts';
import { observedEnding, Preview } from './dry-run.ts';
import { advance, endingOf, rest, type Ending } from './requeue.ts';
import { connect, type StepContext } from './steps.ts';
import type { TaskBudget } from './task-budget.ts';

const INTERRUPTED: Ending = { type: 'stale', reason: 'Interrupted', message: 'the object was deleted during the pass' };

const { telemetry } = proxySinks<TelemetrySinks>();

/** An object that changes all the time must not keep every pass of its followers from ending. */
const MAX_RESTARTS_FOR_INPUTS = 3;

/** What lasts from one pass to the next. */
export interface WorkflowContext {
  controller: Controller;
  ref: Ref;
  journal: Journal;
  inbox: Inbox;
  budget: TaskBudget;
}

/** One pass in flight: it reads the object, lets the controller act, and enters the outcome in the journal. */
export class Flight {
  readonly #controller: Controller;
  readonly #ref: Ref;
  readonly #demand: Demand;
  readonly #journal: Journal;
  readonly #inbox: Inbox;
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
  #ledger: Ledger | undefined;
  #poll: number | undefined;
  /** The last one signalled during the pass. */
  #sighting: Sighting | undefined;

  constructor({ controller, ref, journal, inbox, budget }: WorkflowContext, demand: Demand) {
    this.#controller = controller;
    this.#ref = ref;
    this.#demand = demand;
    this.#journal = journal;
    this.#inbox = inbox;
    this.#steps = {
      budget,
      reports: [],
      background: demand.scheduled || demand.newBuild,
      outsideCalls: this.#outsideCalls,
      // A poll or a retry keeps the phase that it has, so that it costs no upserts.
      onSlowStep: () => demand.scheduled || journal.publish(this.phase),
    };
    this.#cluster = connect(clusterService, this.#steps);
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

    if (this.#journal.state.superseded) this.#announce({ superseded: undefined });
    this.#scope.cancel();
  }

  /** Returns whether there is still an object to manage. */
  async run(): Promise<boolean> {
    let ending: Ending | undefined;
    try {
      const opening = await this.#open();
      if (opening.declined) return true;
      const opened = await this.#begin(opening);
      if (!opened) return false;
      ending = await this.#act(opened);
    } catch (error) {
      if (isCancellation(error) && CancellationScope.current().consideredCancelled) throw error;
      if (isBug(error)) log.error('the controller has a bug', { stack: error.stack });
      ending = this.#scope.consideredCancelled ? INTERRUPTED : endingOf(error);
    }
    if (ending) await this.#settle(ending);
    return true;
  }

  async #open(): Promise<Opening> {
    const [controller, journal, demand] = [this.#controller, this.#journal, this.#demand];
    // Save `forced` first, so that the retry is still forced if the read fails.
    if (demand.forced) journal.update({ forced: true });

    const { booked, nextPassAt = '', nextCause = 'timer', build } = journal.state;
    const opening = await this.#cluster.open({
      controller: controller.name,
      kind: kindKey(controller.kind),
      ref: this.#ref,
      ahead: demand.sighting?.followed ?? [],
      timer: demand.scheduled
        ? { cause: nextCause, bookedFor: booked ? Date.parse(nextPassAt) : undefined }
        : undefined,
      lastBuild: demand.newBuild ? build : undefined,
    });
    journal.update(turnAt(opening.declined?.until));
    return opening;
  }

  /** Undefined if there is no object to manage. */
  async #begin({ setup, build, reading, readAt, ahead, deselected }: Opening): Promise<Opened | undefined> {
    const [controller, journal, demand] = [this.#controller, this.#journal, this.#demand];
    if (!setup || !reading || !manages(controller, setup, reading)) {
      const wasOurs = deselected && deselected.object.metadata.uid === journal.state.uid;
      if (wasOurs && !setup?.observeOnly) await markCleanupOwed(controller, deselected, this.#cluster);
      journal.update({ revision: undefined, nextPassAt: undefined });
      return undefined;
    }
    this.#object = reading.object;
    this.#readAt = readAt;
    if (setup.observeOnly) this.#steps.preview = new Preview();
    journal.identify(reading.object.metadata.uid);

    const requestedAt = reading.object.metadata.annotations?.[REQUESTED_AT];
    const requested = requestedAt !== undefined && requestedAt !== journal.state.requestedAt;
    if (requested) demand.causes.push(`forced: ${REQUESTED_AT}`);
    journal.update({ build, requestedAt, forced: journal.state.forced || demand.forced || requested });

    if (reading.flaw === undefined) this.#poll = controller.poll?.(reading.object, setup.settings);
    const ledger = new Ledger(controller, setup, reading, readAt);
    // Version 0.1.0 names no build and calls nothing off, and its histories must replay as they ran.
    if (build) this.#ledger = ledger;
    return { setup, ahead, ledger };
  }

  #isSuperseded(): boolean {
    const [ledger, sighting] = [this.#ledger, this.#sighting];
    if (!ledger || !sighting || this.#scope.consideredCancelled) return false;
    const mayRestart = (this.#journal.state.restarts ?? 0) < MAX_RESTARTS_FOR_INPUTS;
    return ledger.isEdited(sighting) || (mayRestart && ledger.isInputChanged(sighting));
  }

  #announce(changes: Partial<State>): void {
    this.#journal.update(changes);
    this.#journal.publish(this.phase);
  }

  /** Gives no ending for an object that is at rest. */
  async #act(opened: Opened): Promise<Ending | undefined> {
    const [controller, journal, demand] = [this.#controller, this.#journal, this.#demand];
    try {
      const resting = restOf(controller, opened.ledger.own.object);
      if (resting) {
        journal.update({ ...resting, changedAt: undefined });
        return undefined;
      }
      const guard = new PassGuard();
      const steps = { ...this.#steps, guard };
      const context = { ...opened, controller, forced: journal.state.forced ?? false, steps };
      const pass = () => guard.run(() => this.#scope.run(() => act(context)));
      const { preview } = this.#steps;
      return preview ? observedEnding(preview, await preview.run(pass)) : await pass();
    } finally {
      // Of calls that were made side by side, the first to fail ends the pass. A write among the others goes on.
      if (this.#ledger) await this.#outsideCalls.writesEnded();
      const { revision, torn } = opened.ledger.close(demand.sighting?.revision ?? journal.state.revision);
      journal.update({ revision, resourceVersion: opened.ledger.own.object.metadata.resourceVersion });
      if (torn) this.#inbox.note('changed during the pass');
    }
  }

  async #settle(ending: Ending): Promise<void> {
    const [journal, { causes, sighting }] = [this.#journal, this.#demand];
    const circumstances = { now: Date.now(), poll: this.#poll, changed: sighting !== undefined };
    const { state, outcome, again } = advance(journal.state, ending, circumstances);
    const { reason, message } = state;
    const cleaningUp = this.phase === 'Deleting' && !this.#steps.preview;
    const phase = cleaningUp ? 'Deleting' : state.phase;

    const warns = (outcome === 'blocked' || outcome === 'failed') && !this.#steps.preview;
    const turn = warns ? await this.#warn(state) : undefined;
    if (again) this.#inbox.note('fresh read');
    if (cleaningUp && outcome === 'converged') this.#inbox.note('cleaned up');

    const changedAt = state.changedAt ?? sighting?.since;
    const [start, end] = [this.#launchedAt, Date.now()];
    const summary = { causes, outcome, reason, message: message && shorten(message, 300) };
    journal.update({ ...state, ...turnAt(turn), phase, changedAt: outcome === 'converged' ? undefined : changedAt });
    journal.record({ startedAt: new Date(this.#readAt ?? start).toISOString(), ...summary }, end - start);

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
    return this.#cluster.event({ about: subjectOf(this.#object), type: 'Warning', reason, message, retry });
  }
}

function turnAt(time: number | undefined): Partial<State> {
  return typeof time === 'number' ? { booked: true, nextPassAt: new Date(time).toISOString() } : {};
}

/** The state of an object that gets no pass: it is suspended, or on its way out and needs nothing from us. */
function restOf(controller: Controller, object: Resource): Partial<State> | undefined {
  const { annotations, finalizers } = object.metadata;
  if (isDeleting(object)) {
    if (holdsFinalizer(controller, object)) return undefined;
    return rest('Deleting', 'AwaitingFinalizers', `finalizers left: ${finalizers?.join(', ') ?? 'none'}`);
  }
  const suspension = annotations?.[SUSPEND];
  return suspension === undefined ? undefined : rest('Suspended', 'Suspended', suspension);
}

function isBug(error: unknown): error is Error {
  return error instanceof TypeError || error instanceof RangeError || error instanceof ReferenceError;
}
