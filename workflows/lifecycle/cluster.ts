/**
 * The Kubernetes client of a pass.
 *
 * Guarantees: each read and write is recorded in the read set. In a dry run, no write reaches the API server.
 * Assumes: the object given to a patch or a delete came from this client, which therefore knows its digest.
 */
import type { InitialRead, PatchInput } from '../../activities/kubernetes/activities.ts';
import type { Application } from '../../activities/kubernetes/apply.ts';
import { applyPatch } from '../../resources/changes.ts';
import { objectReferenceOf, type Event } from '../../resources/event.ts';
import { deepEqual, type Patch } from '../../resources/json.ts';
import { kindKey, type Kind } from '../../resources/kind.ts';
import { Secret } from '../../resources/kinds/index.ts';
import { keyOf, type Draft, type ParsedObject, type Ref, type Resource } from '../../resources/object.ts';
import type { SecretValue } from '../../resources/secret.ts';
import { applicationOf, type Applied, type ApplyOptions } from './application.ts';
import { clusterService, listAll, type ClusterSteps } from './cluster-service.ts';
import type { DryRun } from './dry-run.ts';
import type { Freshness } from './freshness.ts';
import { withMarks } from './health.ts';
import type { ReadSet } from './read-set.ts';
import { createServiceClient, labelIn, type StepContext } from './steps.ts';
import { wellFormed } from './well-formed.ts';

interface ClusterContext {
  /** The controller's name. */
  controller: string;
  readSet: ReadSet;
  initial: Pick<InitialRead, 'ahead' | 'health'>;
  steps: StepContext & { freshness: Freshness };
  /** For repeating a read after a long step, which is not a step of the controller's. */
  rechecks: ClusterSteps;
}

/** The type of a kind's `status` field. */
export type StatusOf<Body> = Body extends { status?: infer Status } ? NonNullable<Status> : never;

/**
 * The Kubernetes client in `pass.cluster`. A write succeeds only if everything that the pass has read of that object is
 * unchanged. Otherwise it throws a `StaleError` and a new pass starts, so base each write on the last one's result.
 */
export class Cluster {
  readonly #context: ClusterContext;
  readonly #readSet: ReadSet;
  readonly #steps: ClusterSteps;
  /** Patches of the pass's own object need no deadline: their precondition proves that the read is still valid. */
  readonly #ownSteps: ClusterSteps;
  /** Objects that the first read prefetched. Each answers one `get`, unless the pass has written or waited since. */
  readonly #ahead: InitialRead['ahead'];
  readonly #dryRun: DryRun | undefined;
  /** The digest of each object that the controller has received, by UID and resourceVersion. */
  readonly #digests = new Map<string, string | undefined>();

  /** @internal */
  constructor(context: ClusterContext) {
    this.#context = context;
    this.#readSet = context.readSet;
    this.#steps = createServiceClient(clusterService, context.steps);
    this.#ownSteps = createServiceClient(clusterService, { ...context.steps, freshness: undefined });
    this.#ahead = [...context.initial.ahead];
    this.#dryRun = context.steps.dryRun;
  }

  /** @internal The pass's own object, as last read or written. */
  own<Body>(kind: Kind<Body>): Resource<Body> {
    return this.#unwrap(kind, this.#readSet.own);
  }

  /** @internal */
  dropReadAhead(): void {
    this.#ahead.length = 0;
  }

  /** Returns undefined if the object does not exist. The namespace defaults to that of the pass's own object. */
  async get<Body>(kind: Kind<Body>, where: string | Ref): Promise<Resource<Body> | undefined> {
    const { name, namespace } = typeof where === 'string' ? { name: where, namespace: undefined } : where;
    const ref = { name, namespace: this.#namespace(kind, namespace) };
    const lookup = { kind: kindKey(kind), ref };
    const index = this.#ahead.findIndex((item) => item.kind === lookup.kind && keyOf(item.ref) === keyOf(ref));
    const [prefetched] = index < 0 ? [] : this.#ahead.splice(index, 1);
    const { reading: parsed, readAt } = prefetched ?? (await this.#steps.get(lookup));
    this.#readSet.recordGet(kind, ref, parsed, readAt);
    if (!this.#readSet.isOwn(kind, ref)) this.#recheckLater(kind, ref, parsed);
    const found = this.#dryRun ? this.#dryRun.overlay(kind, ref, parsed) : parsed;
    return found && this.#unwrap(kind, found);
  }

  /** Lists the objects that have all these labels, in pages. The namespace defaults to that of the pass's own object. */
  async list<Body>(
    kind: Kind<Body>,
    { labels = {}, ...where }: { namespace?: string; labels?: Record<string, string> } = {},
  ): Promise<Resource<Body>[]> {
    const namespace = this.#namespace(kind, where.namespace);
    const query = { kind: kindKey(kind), namespace, labels };
    const items = await listAll(this.#steps, query);
    const repeat = () => listAll(this.#context.rechecks, query);
    this.#context.steps.freshness.recordRead(query, { kind, found: items, repeat });
    this.#readSet.recordList(kind, namespace, labels, items);
    return items
      .flatMap((item) => (this.#dryRun ? (this.#dryRun.overlay(kind, item.object.metadata, item) ?? []) : item))
      .map((item) => this.#unwrap(kind, item));
  }

  /** Creates an object, by default in the namespace of the pass's own object. If it exists, a new pass starts. */
  async create<Body>(kind: Kind<Body>, draft: Draft<NoInfer<Body>>): Promise<Resource<Body>> {
    const input = { kind: kindKey(kind), draft: this.#inNamespace(kind, draft) };
    if (this.#dryRun) return this.#unwrap(kind, this.#dryRun.create(kind, input.draft, this.#label('create', input)));

    return this.#written(kind, undefined, await this.#steps.create(input));
  }

  /**
   * Makes the object have the draft's fields, with server-side apply, and makes the pass's own object its owner. It
   * writes nothing if nothing differs. A field that an earlier draft had and this one lacks is removed.
   */
  apply<Body>(kind: Kind<Body>, draft: Draft<NoInfer<Body>>, options: ApplyOptions = {}): Promise<Applied<Body>> {
    return this.#apply(kind, draft, options);
  }

  /** Like `apply`, for a Secret. The worker makes its data from `values`, so no secret value enters the history. */
  applySecret(
    { values, ...draft }: Draft<{ type?: string; values: Record<string, SecretValue> }>,
    options: ApplyOptions = {},
  ): Promise<Applied> {
    // The activity uses the controller's own declaration of this kind, which it finds by name.
    return this.#apply(Secret, draft, options, values);
  }

  /** Sends a merge patch. For built-in kinds, `strategic` merges lists by their key, such as containers by name. */
  patch<Body>(
    kind: Kind<Body>,
    object: Resource,
    patch: Patch<Resource<NoInfer<Body>>>,
    { strategic }: { strategic?: boolean } = {},
  ): Promise<Resource<Body>> {
    return this.#patch(kind, object, { patch: patch as object, strategic });
  }

  /** Sends a merge patch to the status subresource. A `Patcher` can compute the patch for you. */
  patchStatus<Body>(kind: Kind<Body>, object: Resource, status: Patch<StatusOf<Body>>): Promise<Resource<Body>> {
    const health = this.#readSet.isOwn(kind, object.metadata) && this.#context.initial.health;
    const patch = { status: health && status ? withMarks(status, object, health, this.#readSet.readAt) : status };
    // If the patch would only have changed the lifecycle's marks, nothing is left to write.
    if (!deepEqual(patch.status, status) && deepEqual(applyPatch(object, patch), object))
      return Promise.resolve(object as Resource<Body>);
    return this.#patch(kind, object, { patch: patch as object, subresource: 'status' });
  }

  /** Deletes the object, without waiting for its finalizers or for its children to be deleted. */
  async delete(kind: Kind, object: Resource): Promise<void> {
    const input = { kind: kindKey(kind), base: this.#baseOf(object) };
    if (this.#dryRun) return this.#dryRun.delete(kind, input.base, this.#label('delete', input));
    await this.#steps.delete(input);
    this.dropReadAhead();
    this.#readSet.recordDelete(kind, object);
    this.#context.steps.freshness.recordWrite(kind, object.metadata);
  }

  /** Records an Event, by default about the pass's own object. A repeat is counted, and a failure is only logged. */
  async event(event: Omit<Event, 'about'> & Partial<Event>): Promise<void> {
    await this.#steps.event({ about: objectReferenceOf(this.#readSet.own.object), ...event });
  }

  async #patch<Body>(kind: Kind<Body>, object: Resource, change: Omit<PatchInput, 'kind' | 'base'>) {
    const input = { kind: kindKey(kind), base: this.#baseOf(object), ...change };
    if (this.#dryRun) {
      const label = this.#label('patch', input);
      return this.#unwrap(kind, this.#dryRun.patch(kind, object, change.patch, change.strategic, label));
    }

    const steps = this.#readSet.isOwn(kind, object.metadata) ? this.#ownSteps : this.#steps;
    return this.#written(kind, object, await steps.patch(input));
  }

  async #apply<Body>(
    kind: Kind<Body>,
    given: Draft,
    options: ApplyOptions,
    values?: Application['values'],
  ): Promise<Applied<Body>> {
    const draft = this.#inNamespace(kind, given);
    if (this.#readSet.isOwn(kind, draft.metadata)) throw new TypeError('a pass cannot apply its own object; patch it');
    const parent = { controller: this.#context.controller, own: this.#readSet.own.object };
    const application = { kind: kindKey(kind), ...applicationOf(parent, kind, draft, options), values };

    const { differs, ...found } = await this.#steps.compare({
      ...application,
      preview: this.#dryRun !== undefined,
    });
    const { live } = found;
    this.#readSet.recordGet(kind, draft.metadata, live, this.#readSet.readAt);
    if (live && !differs) return this.#applied(kind, 'unchanged', live);

    const [action, input] = [live ? 'configured' : 'created', { ...application, digest: live?.digest }] as const;
    if (this.#dryRun) {
      const label = this.#label('apply', input);
      return this.#applied(kind, action, this.#dryRun.apply(kind, application.draft, found, label));
    }
    const result = await this.#steps.apply(input);
    this.#written(kind, live?.object, result);
    return this.#applied(kind, action, result);
  }

  /** The object counts as read only if the controller uses it. Otherwise a busy child would keep a long pass from ending. */
  #applied<Body>(kind: Kind<Body>, action: Applied['action'], parsed: ParsedObject): Applied<Body> {
    const object = this.#unwrap(kind, parsed);
    let isRead = false;
    const read = () => {
      if (!isRead) this.#recheckLater(kind, object.metadata, parsed);
      isRead = true;
      return object;
    };
    return {
      action,
      get object() {
        return read();
      },
    };
  }

  #recheckLater(kind: Kind, { namespace, name }: Ref, parsed: ParsedObject | undefined): void {
    const lookup = { kind: kindKey(kind), ref: { namespace, name } };
    const repeat = async () => listOf((await this.#context.rechecks.get(lookup)).reading);
    this.#context.steps.freshness.recordRead(lookup.ref, { kind, found: listOf(parsed), repeat });
  }

  #written<Body>(kind: Kind<Body>, base: Resource | undefined, result: ParsedObject): Resource<Body> {
    this.dropReadAhead();
    this.#readSet.recordWrite(kind, base, result);
    this.#context.steps.freshness.recordWrite(kind, result.object.metadata, result);
    return this.#unwrap(kind, result);
  }

  #label<Name extends keyof ClusterSteps>(step: Name, input: Parameters<ClusterSteps[Name]>[0]): string {
    return labelIn(this.#context.steps, clusterService.steps[step].describe(input as never));
  }

  #inNamespace(kind: Kind, draft: Draft): Draft {
    return { ...draft, metadata: { ...draft.metadata, namespace: this.#namespace(kind, draft.metadata.namespace) } };
  }

  #unwrap<Body>(kind: Kind<Body>, parsed: ParsedObject): Resource<Body> {
    this.#digests.set(versionKey(parsed.object), parsed.digest);
    return wellFormed(kind, parsed, this.#readSet.isOwn(kind, parsed.object.metadata));
  }

  #baseOf(object: Resource): PatchInput['base'] {
    const { namespace, name, uid, resourceVersion } = object.metadata;
    return { namespace, name, uid, resourceVersion, digest: this.#digests.get(versionKey(object)) };
  }

  #namespace(kind: Kind, namespace: string | undefined): string | undefined {
    return kind.scope === 'Namespaced' ? (namespace ?? this.#readSet.own.object.metadata.namespace) : undefined;
  }
}

function listOf(parsed: ParsedObject | undefined): ParsedObject[] {
  return parsed ? [parsed] : [];
}

function versionKey({ metadata }: Resource): string {
  return `${metadata.uid}/${metadata.resourceVersion}`;
}
