import type { Build, ControllerConfig } from '../../resources/controller-config.ts';
import { BlockedError, StaleError } from '../../resources/errors.ts';
import type { Event } from '../../resources/event.ts';
import { kindKey, type Kind } from '../../resources/kind.ts';
import { displayName, type Draft, type ParsedObject, type Ref } from '../../resources/object.ts';
import { MAX_PAYLOAD, sizeOf } from '../../resources/payload.ts';
import { inNamespaces, inScope, type Scope } from '../../resources/scope.ts';
import type { Call } from '../call.ts';
import { classifyError } from './classify-error.ts';
import type { KubernetesClient, PatchOptions } from './client.ts';
import { recordEvent } from './events.ts';
import { writeIfUnchanged, type Base } from './guarded-write.ts';
import { parseWithDigest } from './parse.ts';

/** A kind travels as its `kindKey`. */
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

export interface Found {
  /** Absent if there is no such object. */
  reading?: ParsedObject | undefined;
  /** By the worker's clock, which is also the one that checks deadlines. */
  readAt: number;
}

export interface InitialReadInput extends Lookup {
  controller: string;
  /** Objects that the pass is likely to get next. Reading them now saves it a step each. */
  ahead: Lookup[];
  /** For a pass that only its timer calls for: what for, such as `retry 3`, and the time of its turn if it has one. */
  timer?: { cause: string; bookedFor?: number | undefined } | undefined;
  /** For a pass that only a new build calls for: the build that ran the last one. */
  lastBuild?: Build | undefined;
}

export interface InitialRead extends Found {
  /** Absent if the controller is switched off. */
  setup?: ControllerConfig;
  /** The one that runs the pass. */
  build?: Build | undefined;
  ahead: (Lookup & Found)[];
  /** The worker does not run this pass, and has read nothing. `until` is the time of a turn that it has booked for it. */
  declined?: { until?: number };
  /** The metadata of an object that the selector does not match, if it has finalizers. */
  deselected?: ParsedObject | undefined;
}

/** Asks for a turn for a retry or a poll. Times are epoch milliseconds. */
export interface Reservation {
  controller: string;
  ref: Ref;
  cause: string;
  at: number;
}

/** Decides when this worker runs the passes that no change calls for. */
export interface AdmissionControl {
  admit(input: InitialReadInput): Pick<InitialRead, 'build' | 'declined'>;
  /** Gives the time of the turn. */
  reserve(reservation: Reservation): number;
}

export type ClusterActivities = ReturnType<typeof createClusterActivities>;

interface ClusterConfig {
  kinds: readonly Kind[];
  /** By controller, for those that are switched on. */
  configs: ReadonlyMap<string, ControllerConfig>;
  scope: Scope;
  /** Without it, every pass runs at once. */
  admission?: AdmissionControl;
}

export function createClusterActivities(api: KubernetesClient, { kinds, configs, scope, admission }: ClusterConfig) {
  function resolve(id: string): Kind {
    const kind = kinds.find((candidate) => kindKey(candidate) === id);
    if (!kind) throw new BlockedError('UndeclaredKind', `no controller declares ${id}; add it to \`kinds\``);
    return kind;
  }

  async function classified<T>(action: string, request: Promise<T>): Promise<T> {
    try {
      return await request;
    } catch (error) {
      throw error instanceof StaleError ? error : classifyError(action, error);
    }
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

    /** A pass's first read: the object, and how its controller is set up. What cannot be read ahead is left to the pass. */
    async open(input: InitialReadInput, call: Call): Promise<InitialRead> {
      const setup = configs.get(input.controller);
      if (!setup) return { readAt: Date.now(), ahead: [] };
      const { build, declined } = admission?.admit(input) ?? {};
      if (declined) return { declined, readAt: Date.now(), ahead: [] };

      const [{ raw, reading, readAt }, results] = await Promise.all([
        fetch(input, call),
        Promise.allSettled(input.ahead.map(async (lookup) => ({ ...lookup, ...(await get(lookup, call)) }))),
      ]);
      const initial = { setup, build, readAt, ahead: [] };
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

    async list(input: OfKind & { namespace?: string | undefined; labels: Record<string, string> }, call: Call) {
      const kind = resolve(input.kind);
      const labels = Object.entries(input.labels);
      // No label holds these characters, and in a selector they would widen or change the query.
      if (labels.some(([, value]) => /[^\w.-]/.test(value))) return [];
      const labelSelector = labels.map(([key, value]) => `${key}=${value}`).join(',');
      const selection = { namespace: input.namespace, labelSelector };
      const items = await classified(`list ${kind.plural}`, api.list(kind, selection, call.signal));
      return items.map((raw) => parseWithDigest(kind, raw));
    },

    async create(input: OfKind & { draft: Draft }, call: Call): Promise<ParsedObject> {
      const kind = resolve(input.kind);
      call.checkDeadline();
      const action = `create ${displayName(kind, input.draft.metadata)}`;
      return parseWithDigest(kind, await classified(action, api.create(kind, input.draft, call.writeSignal)));
    },

    /** It succeeds only if all that the pass has read of the object is unchanged. */
    async patch({ base, patch, subresource, strategic, ...input }: PatchInput, call: Call): Promise<ParsedObject> {
      const kind = resolve(input.kind);
      const options = { subresource, strategic, signal: call.writeSignal };
      const sent = writeIfUnchanged(api, { kind, base, call }, (preconditions) =>
        api.patch(kind, base, { ...patch, metadata: { ...patch.metadata, ...preconditions } }, options),
      );
      return parseWithDigest(kind, await classified(`patch ${displayName(kind, base)}`, sent));
    },

    /** Guarded as a patch is. Its children are collected afterwards. */
    async delete({ base, ...input }: Pick<PatchInput, 'kind' | 'base'>, call: Call): Promise<void> {
      const kind = resolve(input.kind);
      const sent = writeIfUnchanged(api, { kind, base, call }, (preconditions) =>
        api.delete(kind, base, { preconditions, propagationPolicy: 'Background' }, call.writeSignal),
      );
      await classified(`delete ${displayName(kind, base)}`, sent);
    },

    /** The Event of a failed pass also books its retry, which saves waking the workflow only to put that off. */
    async event(
      { retry, ...event }: Event & { retry?: Reservation | undefined },
      call: Call,
    ): Promise<number | undefined> {
      await classified(`record the Event ${event.reason}`, recordEvent(api, event, call.signal));
      return retry && admission?.reserve(retry);
    },
  };
}
