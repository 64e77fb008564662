/**
 * The activities through which a workflow reads and writes Kubernetes objects.
 *
 * Guarantees: objects are cut down to their kind's schema before they reach a workflow. A patch or delete succeeds only
 * if everything that the pass read of the object is unchanged. Each error's type says what should happen next.
 * Assumes: some controller declares each kind that is asked for. Any other kind blocks the pass.
 */
import { expectsAnswer, type MemberNotes } from '../../resources/change-policy/annotations.ts';
import type { Build, ControllerConfig } from '../../resources/controller-config.ts';
import { BlockedError, notDone } from '../../resources/errors.ts';
import type { Event } from '../../resources/event.ts';
import type { HealthStyle } from '../../resources/health.ts';
import { kindKey, type Kind } from '../../resources/kind.ts';
import { displayName, type Draft, type ParsedObject, type Ref } from '../../resources/object.ts';
import type { OnceRecord } from '../../resources/once.ts';
import { MAX_PAYLOAD, sizeOf } from '../../resources/payload.ts';
import { inNamespaces, inScope, type Scope } from '../../resources/scope.ts';
import { selectorFor } from '../../resources/selector.ts';
import type { Call } from '../call.ts';
import { notesOn } from '../change-policy/member.ts';
import { apply, compare, type Application, type Comparison } from './apply.ts';
import { classified, classifiedWrite } from './classify-error.ts';
import type { KubernetesClient, PatchOptions } from './client.ts';
import { recordEvent } from './events.ts';
import { writeIfUnchanged, type Base } from './guarded-write.ts';
import { healthOn, reportHealth, type HealthReport, type ObjectHealth, type ReportResult } from './health.ts';
import { listPart, type ListPart } from './list.ts';
import { recordsOn, updateRecord, type RecordUpdate } from './once.ts';
import { parseWithDigest } from './parse.ts';

/** `kind` is the kind's `kindKey`. */
export interface OfKind {
  kind: string;
}

export interface PatchInput extends OfKind, Pick<PatchOptions, 'subresource' | 'strategic'> {
  base: Base;
  patch: { metadata?: object | null };
}

export interface Lookup extends OfKind {
  ref: Ref;
}

export interface ListInput extends OfKind {
  namespace?: string | undefined;
  labels: Record<string, string>;
  /** The token that the previous part of the list had. */
  from?: string | undefined;
}

export interface Found {
  /** Absent if there is no such object. */
  reading?: ParsedObject | undefined;
  /** Epoch milliseconds by the worker's clock, which is also the clock that checks deadlines. */
  readAt: number;
}

export interface InitialReadInput extends Lookup {
  controller: string;
  /** Objects that the pass is likely to read next. Reading them now saves one step each. */
  ahead: Lookup[];
  /** Set if only a timer triggered the pass: the cause, such as `retry 3`, and its reserved time if it has one. */
  timer?: { cause: string; bookedFor?: number | undefined } | undefined;
  /** Set if only a new build triggered the pass: the build that ran the previous pass. */
  lastBuild?: Build | undefined;
  /** The controller's `conditions`. */
  style?: HealthStyle | false | undefined;
}

export interface InitialRead extends Found {
  /** Absent if the controller is switched off. */
  setup?: ControllerConfig;
  /** The build that runs the pass. */
  build?: Build | undefined;
  ahead: (Lookup & Found)[];
  /** Set if the worker declines the pass and has read nothing. `until` is the time that it reserved for the pass. */
  declined?: { until?: number };
  /** The metadata of an object that the selector does not match, if it has finalizers. */
  deselected?: ParsedObject | undefined;
  /** Set if the object exists, even out of scope, and its controller has `conditions`. */
  health?: ObjectHealth | undefined;
  /** The records of the object's `once` steps, if its kind has room for them. */
  once?: [key: string, record: OnceRecord][] | undefined;
  /** What the object and its change policies have told each other, if anything. */
  notes?: MemberNotes | undefined;
}

/** A request for a rate-limit reservation for a retry or a poll. Times are epoch milliseconds. */
export interface Reservation {
  controller: string;
  ref: Ref;
  cause: string;
  at: number;
}

/** Decides when this worker runs the passes that were not triggered by a change. */
export interface AdmissionControl {
  admit(input: InitialReadInput): Pick<InitialRead, 'build' | 'declined'>;
  /** Returns the reserved time. */
  reserve(reservation: Reservation): number;
}

export type ClusterActivities = ReturnType<typeof createClusterActivities>;

interface ClusterConfig {
  kinds: readonly Kind[];
  /** The configuration of each enabled controller, by name. */
  configs: ReadonlyMap<string, ControllerConfig>;
  scope: Scope;
  /** Default: every pass runs at once. */
  admission?: AdmissionControl;
}

export function createClusterActivities(api: KubernetesClient, { kinds, configs, scope, admission }: ClusterConfig) {
  function resolve(id: string): Kind {
    const kind = kinds.find((candidate) => kindKey(candidate) === id);
    if (!kind)
      throw notDone(
        new BlockedError('UndeclaredKind', `no controller declares ${id}; add it to \`owns\` or \`kinds\``),
      );
    return kind;
  }

  async function fetch(input: Lookup, call: Call) {
    const kind = resolve(input.kind);
    const readAt = Date.now();
    const raw = await classified(`get ${displayName(kind, input.ref)}`, api.get(kind, input.ref, call.signal));
    return { raw, reading: raw && parseWithDigest(kind, raw), readAt };
  }

  async function get(input: Lookup, call: Call): Promise<Found> {
    const { reading, readAt } = await fetch(input, call);
    return { reading, readAt };
  }

  return {
    get,

    /** A pass's first read: the object and its controller's configuration. Reads ahead that fail are left out. */
    async open(input: InitialReadInput, call: Call): Promise<InitialRead> {
      const setup = configs.get(input.controller);
      if (!setup) return { readAt: Date.now(), ahead: [] };
      const { build, declined } = admission?.admit(input) ?? {};
      if (declined) return { declined, readAt: Date.now(), ahead: [] };

      const readAhead = () =>
        Promise.allSettled(input.ahead.map(async (lookup) => ({ ...lookup, ...(await get(lookup, call)) })));
      const [{ raw, reading, readAt }, early] = await Promise.all([fetch(input, call), readAhead()]);
      const notes = raw && notesOn(raw);
      const results = notes && expectsAnswer(notes) ? await readAhead() : early;
      const { style } = input;
      const health = raw && style ? healthOn(resolve(input.kind), style, raw) : undefined;
      const once = raw && resolve(input.kind).crd?.once ? recordsOn(raw) : undefined;
      const initial = { setup, build, readAt, health, once, notes, ahead: [] };
      if (!raw || !reading || !inNamespaces(scope, raw)) return initial;
      if (!inScope(scope, raw)) {
        const { apiVersion, kind, metadata } = reading.object;
        const deselected = metadata.finalizers && { object: { apiVersion, kind, metadata }, digest: reading.digest };
        return { ...initial, deselected };
      }

      const ahead = results.flatMap((result) => (result.status === 'fulfilled' ? result.value : []));
      const whole = { ...initial, reading, ahead };
      return sizeOf(whole) <= MAX_PAYLOAD ? whole : { ...initial, reading };
    },

    async list(input: ListInput, call: Call): Promise<ListPart> {
      const kind = resolve(input.kind);
      const labelSelector = selectorFor(input.labels);
      if (labelSelector === undefined) return [];
      const selection = { namespace: input.namespace, labelSelector, from: input.from };
      return classified(`list ${kind.plural}`, listPart(api, kind, selection, call.signal));
    },

    async create(input: OfKind & { draft: Draft }, call: Call): Promise<ParsedObject> {
      const kind = resolve(input.kind);
      call.checkDeadline();
      const action = `create ${displayName(kind, input.draft.metadata)}`;
      return parseWithDigest(kind, await classifiedWrite(action, api.create(kind, input.draft, call.writeSignal)));
    },

    async compare(
      { kind: id, ...input }: OfKind & Application & { preview: boolean },
      call: Call,
    ): Promise<Comparison> {
      const kind = resolve(id);
      return classified(`apply ${displayName(kind, input.draft.metadata)}`, compare(api, kind, input, call));
    },

    async apply(
      { kind: id, ...input }: OfKind & Application & { digest?: string | undefined },
      call: Call,
    ): Promise<ParsedObject> {
      const kind = resolve(id);
      return classifiedWrite(`apply ${displayName(kind, input.draft.metadata)}`, apply(api, kind, input, call));
    },

    async once({ kind: id, ...update }: OfKind & RecordUpdate, call: Call): Promise<OnceRecord | undefined> {
      return classified(`record the step "${update.key}"`, updateRecord(api, resolve(id), update, call.writeSignal));
    },

    async patch({ base, patch, subresource, strategic, ...input }: PatchInput, call: Call): Promise<ParsedObject> {
      const kind = resolve(input.kind);
      const options = { subresource, strategic, signal: call.writeSignal };
      const sent = writeIfUnchanged(api, { kind, base, call }, (preconditions) =>
        api.patch(kind, base, { ...patch, metadata: { ...patch.metadata, ...preconditions } }, options),
      );
      return parseWithDigest(kind, await classifiedWrite(`patch ${displayName(kind, base)}`, sent));
    },

    /** The garbage collector deletes the object's dependents in the background. */
    async delete({ base, ...input }: Pick<PatchInput, 'kind' | 'base'>, call: Call): Promise<void> {
      const kind = resolve(input.kind);
      const sent = writeIfUnchanged(api, { kind, base, call }, (preconditions) =>
        api.delete(kind, base, { preconditions, propagationPolicy: 'Background' }, call.writeSignal),
      );
      await classifiedWrite(`delete ${displayName(kind, base)}`, sent);
    },

    /** The step is best-effort, so a workflow gets undefined if it fails. */
    health({ kind: id, ...report }: OfKind & HealthReport, call: Call): Promise<ReportResult | undefined> {
      const kind = resolve(id);
      return classified(
        `show the health of ${displayName(kind, report.ref)}`,
        reportHealth(api, kind, report, call.signal),
      );
    },

    /** For a failed pass this also reserves the retry, so that the workflow is not woken only to be delayed again. */
    async event(
      { retry, ...event }: Event & { retry?: Reservation | undefined },
      call: Call,
    ): Promise<number | undefined> {
      await classified(`record the Event ${event.reason}`, recordEvent(api, event, call.signal));
      return retry && admission?.reserve(retry);
    },
  };
}
