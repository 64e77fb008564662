import type { ClusterActivities, InitialRead, PatchInput } from '../../activities/kubernetes/activities.ts';
import { SECOND } from '../../resources/duration.ts';
import { objectReferenceOf, type Event } from '../../resources/event.ts';
import type { Patch } from '../../resources/json.ts';
import { kindKey, type Kind } from '../../resources/kind.ts';
import { keyOf, type Draft, type ParsedObject, type Ref, type Resource } from '../../resources/object.ts';
import { CONTROLLER_ROLE, defineService, read, write, type Client } from '../api/service.ts';
import type { DryRun } from './dry-run.ts';
import type { ReadSet } from './read-set.ts';
import { createServiceClient, type StepContext } from './steps.ts';
import { wellFormed } from './well-formed.ts';

const local = true;
/** An admission webhook may take 30 s, and only the API server's answer after that says which one it was. */
const ADMITTED = { local, timeout: 45 * SECOND };
const label = (verb: string, kind: string, ref: Ref) => `${verb} ${kind.split('.')[0]} ${keyOf(ref)}`;

export const clusterService = defineService<ClusterActivities>({
  name: 'cluster',
  role: CONTROLLER_ROLE,
  steps: {
    open: read((own) => [own, ...own.ahead].map(({ kind, ref }) => label('get', kind, ref)).join(', '), { local }),
    get: read(({ kind, ref }) => label('get', kind, ref), { local }),
    list: read(({ kind, labels }) => label('list', kind, { name: Object.values(labels).join(',') }), { local }),
    create: write(({ kind, draft }) => label('create', kind, draft.metadata), ADMITTED),
    patch: write(
      ({ kind, base, subresource }) => label(subresource ? 'set the status of' : 'patch', kind, base),
      ADMITTED,
    ),
    delete: write(({ kind, base }) => label('delete', kind, base), ADMITTED),
    event: write(({ type, reason }) => `record ${type} Event ${reason}`, { local, bestEffort: true }),
  },
});

export type StatusOf<Body> = Body extends { status?: infer Status } ? NonNullable<Status> : never;

/**
 * Kubernetes, as a pass sees it. A write succeeds only if all that the pass has read of its object is unchanged;
 * otherwise a fresh pass starts. So build each write on what the last one returned.
 */
export class Cluster {
  readonly #readSet: ReadSet;
  readonly #steps: Client<typeof clusterService>;
  /** Without a deadline: the guard proves that a read of the pass's own object holds, however old it is. */
  readonly #ownSteps: Client<typeof clusterService>;
  /** Each answers one `get`, unless the pass has written or waited since. */
  readonly #ahead: InitialRead['ahead'];
  readonly #dryRun: DryRun | undefined;
  /** Of each reading that the pass was given, by UID and resourceVersion. */
  readonly #digests = new Map<string, string | undefined>();

  /** @internal */
  constructor(readSet: ReadSet, ahead: InitialRead['ahead'], context: StepContext) {
    this.#readSet = readSet;
    this.#steps = createServiceClient(clusterService, { ...context, readAt: () => readSet.readAt });
    this.#ownSteps = createServiceClient(clusterService, context);
    this.#ahead = [...ahead];
    this.#dryRun = context.dryRun;
  }

  /** @internal The pass's own object, as last read or written. */
  own<Body>(kind: Kind<Body>): Resource<Body> {
    return this.#handOut(kind, this.#readSet.own);
  }

  /** @internal */
  dropReadAhead(): void {
    this.#ahead.length = 0;
  }

  /** A bare name is looked up in the namespace of the pass's own object. */
  async get<Body>(kind: Kind<Body>, where: string | Ref): Promise<Resource<Body> | undefined> {
    const { name, namespace } = typeof where === 'string' ? { name: where, namespace: undefined } : where;
    const ref = { name, namespace: this.#namespace(kind, namespace) };
    const lookup = { kind: kindKey(kind), ref };
    const index = this.#ahead.findIndex((early) => early.kind === lookup.kind && keyOf(early.ref) === keyOf(ref));
    const [early] = index < 0 ? [] : this.#ahead.splice(index, 1);
    const { reading, readAt } = early ?? (await this.#steps.get(lookup));
    this.#readSet.got(kind, ref, reading, readAt);
    if (this.#dryRun?.hasDeleted(kind, ref)) return undefined;
    const found = this.#dryRun?.overlay(kind, ref) ?? reading;
    return found && this.#handOut(kind, found);
  }

  /** The namespace defaults to that of the pass's own object. */
  async list<Body>(
    kind: Kind<Body>,
    { labels = {}, ...where }: { namespace?: string; labels?: Record<string, string> } = {},
  ): Promise<Resource<Body>[]> {
    const namespace = this.#namespace(kind, where.namespace);
    const readings = await this.#steps.list({ kind: kindKey(kind), namespace, labels });
    this.#readSet.listed(kind, namespace, labels, readings);
    return readings
      .filter((one) => !this.#dryRun?.hasDeleted(kind, one.object.metadata))
      .map((one) => this.#handOut(kind, this.#dryRun?.overlay(kind, one.object.metadata) ?? one));
  }

  /** If it turns out to exist, a fresh pass starts and finds it. */
  async create<Body>(kind: Kind<Body>, draft: Draft<NoInfer<Body>>): Promise<Resource<Body>> {
    const metadata = { ...draft.metadata, namespace: this.#namespace(kind, draft.metadata.namespace) };
    const input = { kind: kindKey(kind), draft: { ...draft, metadata } };
    if (this.#dryRun)
      return this.#handOut(kind, this.#dryRun.create(kind, input.draft, clusterService.steps.create.describe(input)));

    const result = await this.#steps.create(input);
    this.dropReadAhead();
    this.#readSet.wrote(kind, undefined, result);
    return this.#handOut(kind, result);
  }

  /** A merge patch. `strategic` merges lists by their key, such as containers by name; only built-in kinds can. */
  patch<Body>(
    kind: Kind<Body>,
    object: Resource,
    patch: Patch<Resource<NoInfer<Body>>>,
    { strategic }: { strategic?: boolean } = {},
  ): Promise<Resource<Body>> {
    return this.#patch(kind, object, { patch: patch as object, strategic });
  }

  patchStatus<Body>(kind: Kind<Body>, object: Resource, status: Patch<StatusOf<Body>>): Promise<Resource<Body>> {
    return this.#patch(kind, object, { patch: { status } as object, subresource: 'status' });
  }

  /** It does not wait for the object's finalizers. */
  async delete(kind: Kind, object: Resource): Promise<void> {
    const input = { kind: kindKey(kind), base: this.#baseOf(object) };
    if (this.#dryRun) return this.#dryRun.delete(kind, input.base, clusterService.steps.delete.describe(input));
    await this.#steps.delete(input);
    this.dropReadAhead();
    this.#readSet.deleted(kind, object);
  }

  /** By default about the pass's own object. A repeat is counted, and a failure is only logged. */
  async event(event: Omit<Event, 'about'> & Partial<Event>): Promise<void> {
    await this.#steps.event({ about: objectReferenceOf(this.#readSet.own.object), ...event });
  }

  async #patch<Body>(kind: Kind<Body>, object: Resource, change: Omit<PatchInput, 'kind' | 'base'>) {
    const input = { kind: kindKey(kind), base: this.#baseOf(object), ...change };
    if (this.#dryRun) {
      const label = clusterService.steps.patch.describe(input);
      return this.#handOut(kind, this.#dryRun.patch(kind, object, change.patch, change.strategic, label));
    }

    const steps = this.#readSet.isOwn(kind, object.metadata) ? this.#ownSteps : this.#steps;
    const result = await steps.patch(input);
    this.dropReadAhead();
    this.#readSet.wrote(kind, object, result);
    return this.#handOut(kind, result);
  }

  #handOut<Body>(kind: Kind<Body>, reading: ParsedObject): Resource<Body> {
    this.#digests.set(versionKey(reading.object), reading.digest);
    return wellFormed(kind, reading, this.#readSet.isOwn(kind, reading.object.metadata));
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
