/**
 * The Kubernetes client of a pass. Every call is a local activity.
 *
 * Guarantees: each read and write is recorded in the read set. In a dry run, no write reaches the API server.
 * Assumes: the object given to a patch or a delete came from this client, which therefore knows its digest.
 */
import type { ClusterActivities, InitialRead, PatchInput } from '../../activities/kubernetes/activities.ts';
import type { ReportResult } from '../../activities/kubernetes/health.ts';
import { applyPatch } from '../../resources/changes.ts';
import { SECOND } from '../../resources/duration.ts';
import { BlockedError } from '../../resources/errors.ts';
import { objectReferenceOf, type Event } from '../../resources/event.ts';
import { deepEqual, type Patch } from '../../resources/json.ts';
import { kindKey, type Kind } from '../../resources/kind.ts';
import { keyOf, type Draft, type ParsedObject, type Ref, type Resource } from '../../resources/object.ts';
import { CONTROLLER_ROLE, defineService, read, write, type Client } from '../api/service.ts';
import type { DryRun } from './dry-run.ts';
import { withMarks } from './health.ts';
import type { ReadSet } from './read-set.ts';
import { createServiceClient, type StepContext } from './steps.ts';
import { wellFormed } from './well-formed.ts';

const local = true;
/** An admission webhook may take 30 s to time out, and only then does the API server say which webhook it was. */
const WRITE_OPTIONS = { local, timeout: 45 * SECOND };
const label = (verb: string, kind: string, ref: Ref) => `${verb} ${kind.split('.')[0]} ${keyOf(ref)}`;
const refusalIn = ({ refusal }: ReportResult = {}) =>
  refusal === undefined ? undefined : new BlockedError('Rejected', refusal);

export const clusterService = defineService<ClusterActivities>({
  name: 'cluster',
  role: CONTROLLER_ROLE,
  steps: {
    open: read((own) => [own, ...own.ahead].map(({ kind, ref }) => label('get', kind, ref)).join(', '), { local }),
    get: read(({ kind, ref }) => label('get', kind, ref), { local }),
    list: read(({ kind, labels }) => label('list', kind, { name: Object.values(labels).join(',') }), { local }),
    create: write(({ kind, draft }) => label('create', kind, draft.metadata), WRITE_OPTIONS),
    patch: write(
      ({ kind, base, subresource }) => label(subresource ? 'set the status of' : 'patch', kind, base),
      WRITE_OPTIONS,
    ),
    delete: write(({ kind, base }) => label('delete', kind, base), WRITE_OPTIONS),
    health: write(
      ({ health }) =>
        health.phase === 'Withdrawn' ? 'remove the health from the object' : `show ${health.phase} on the object`,
      { local, bestEffort: true, errorIn: refusalIn },
    ),
    event: write(({ type, reason }) => `record ${type} Event ${reason}`, { local, bestEffort: true }),
  },
});

/** The type of a kind's `status` field. */
export type StatusOf<Body> = Body extends { status?: infer Status } ? NonNullable<Status> : never;

/**
 * The Kubernetes client in `pass.cluster`. A write succeeds only if everything that the pass has read of that object is
 * unchanged. Otherwise it throws a `StaleError` and a new pass starts, so base each write on the last one's result.
 */
export class Cluster {
  readonly #readSet: ReadSet;
  readonly #steps: Client<typeof clusterService>;
  /** Patches of the pass's own object need no deadline: their precondition proves that the read is still valid. */
  readonly #ownSteps: Client<typeof clusterService>;
  /** Objects that the first read prefetched. Each answers one `get`, unless the pass has written or waited since. */
  readonly #ahead: InitialRead['ahead'];
  readonly #health: InitialRead['health'];
  readonly #dryRun: DryRun | undefined;
  /** The digest of each object that the controller has received, by UID and resourceVersion. */
  readonly #digests = new Map<string, string | undefined>();

  /** @internal */
  constructor(readSet: ReadSet, { ahead, health }: Pick<InitialRead, 'ahead' | 'health'>, context: StepContext) {
    this.#readSet = readSet;
    this.#steps = createServiceClient(clusterService, { ...context, readAt: () => readSet.readAt });
    this.#ownSteps = createServiceClient(clusterService, context);
    this.#ahead = [...ahead];
    this.#health = health;
    this.#dryRun = context.dryRun;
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
    const found = this.#dryRun ? this.#dryRun.overlay(kind, ref, parsed) : parsed;
    return found && this.#unwrap(kind, found);
  }

  /** Lists the objects that have all these labels. The namespace defaults to that of the pass's own object. */
  async list<Body>(
    kind: Kind<Body>,
    { labels = {}, ...where }: { namespace?: string; labels?: Record<string, string> } = {},
  ): Promise<Resource<Body>[]> {
    const namespace = this.#namespace(kind, where.namespace);
    const items = await this.#steps.list({ kind: kindKey(kind), namespace, labels });
    this.#readSet.recordList(kind, namespace, labels, items);
    return items
      .flatMap((item) => (this.#dryRun ? (this.#dryRun.overlay(kind, item.object.metadata, item) ?? []) : item))
      .map((item) => this.#unwrap(kind, item));
  }

  /** Creates an object, by default in the namespace of the pass's own object. If it exists, a new pass starts. */
  async create<Body>(kind: Kind<Body>, draft: Draft<NoInfer<Body>>): Promise<Resource<Body>> {
    const metadata = { ...draft.metadata, namespace: this.#namespace(kind, draft.metadata.namespace) };
    const input = { kind: kindKey(kind), draft: { ...draft, metadata } };
    if (this.#dryRun)
      return this.#unwrap(kind, this.#dryRun.create(kind, input.draft, clusterService.steps.create.describe(input)));

    const result = await this.#steps.create(input);
    this.dropReadAhead();
    this.#readSet.recordWrite(kind, undefined, result);
    return this.#unwrap(kind, result);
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
    const health = this.#readSet.isOwn(kind, object.metadata) && this.#health;
    const patch = { status: health && status ? withMarks(status, object, health, this.#readSet.readAt) : status };
    // If the patch would only have changed the lifecycle's marks, nothing is left to write.
    if (!deepEqual(patch.status, status) && deepEqual(applyPatch(object, patch), object))
      return Promise.resolve(object as Resource<Body>);
    return this.#patch(kind, object, { patch: patch as object, subresource: 'status' });
  }

  /** Deletes the object, without waiting for its finalizers or for its children to be deleted. */
  async delete(kind: Kind, object: Resource): Promise<void> {
    const input = { kind: kindKey(kind), base: this.#baseOf(object) };
    if (this.#dryRun) return this.#dryRun.delete(kind, input.base, clusterService.steps.delete.describe(input));
    await this.#steps.delete(input);
    this.dropReadAhead();
    this.#readSet.recordDelete(kind, object);
  }

  /** Records an Event, by default about the pass's own object. A repeat is counted, and a failure is only logged. */
  async event(event: Omit<Event, 'about'> & Partial<Event>): Promise<void> {
    await this.#steps.event({ about: objectReferenceOf(this.#readSet.own.object), ...event });
  }

  async #patch<Body>(kind: Kind<Body>, object: Resource, change: Omit<PatchInput, 'kind' | 'base'>) {
    const input = { kind: kindKey(kind), base: this.#baseOf(object), ...change };
    if (this.#dryRun) {
      const label = clusterService.steps.patch.describe(input);
      return this.#unwrap(kind, this.#dryRun.patch(kind, object, change.patch, change.strategic, label));
    }

    const steps = this.#readSet.isOwn(kind, object.metadata) ? this.#ownSteps : this.#steps;
    const result = await steps.patch(input);
    this.dropReadAhead();
    this.#readSet.recordWrite(kind, object, result);
    return this.#unwrap(kind, result);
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

function versionKey({ metadata }: Resource): string {
  return `${metadata.uid}/${metadata.resourceVersion}`;
}
