import { randomUUID } from 'node:crypto';
import type { WorkflowHandle } from '@temporalio/client';
import { CoreEvent } from '../../activities/kubernetes/kinds.ts';
import type { Patch } from '../../resources/json.ts';
import type { Kind } from '../../resources/kind.ts';
import { APPROVE, type Ref, type Resource } from '../../resources/object.ts';
import { parseState } from '../../workflows/lifecycle/messages.ts';
import { annotationFor, reconcileSignal, statusQuery, workflowId } from '../../workflows/lifecycle/protocol.ts';
import type { Phase, Status } from '../../workflows/lifecycle/protocol.ts';
import type { Stack } from '../sandbox/stack/index.ts';
import { assertMatches, assertSame } from './assertions.ts';
import { eventually } from './eventually.ts';

/** A Kubernetes Event. */
export interface RecordedEvent {
  /** Whether the Event reports normal progress or a problem. */
  type: 'Normal' | 'Warning';
  /** A short CamelCase name for what happened. */
  reason: string;
  /** What happened, for people to read. */
  message: string;
  /** How many times the Event has occurred. */
  count: number;
  /** The object that the Event is about. */
  involvedObject: { kind: string; name: string };
}

/** Reads, changes and waits for one object in the cluster. The methods that wait give up after 60 seconds. */
export class Handle<Body = unknown> {
  /** The object's kind. */
  readonly kind: Kind<Body>;
  /** The object's name. */
  readonly name: string;
  /** The object's namespace and name. */
  readonly ref: Ref;
  /** @internal */
  protected readonly servers: Stack;

  /** @internal */
  constructor(servers: Stack, kind: Kind<Body>, { namespace, name }: Ref) {
    this.servers = servers;
    this.kind = kind;
    this.name = name;
    this.ref = { namespace, name };
  }

  get #api() {
    return this.servers.kubernetes.api;
  }

  /** Returns the object with every field that the API server has, or undefined if it does not exist. */
  async get(): Promise<Resource<Body> | undefined> {
    return (await this.#api.get(this.kind, this.ref)) as Resource<Body> | undefined;
  }

  /** Applies a JSON merge patch, and returns the updated object. */
  async patch(patch: Patch<Resource<Body>>): Promise<Resource<Body>> {
    return (await this.#api.patch(this.kind, this.ref, patch as object)) as Resource<Body>;
  }

  /** Applies a JSON merge patch to the status subresource, and returns the updated object. */
  async patchStatus(status: object): Promise<Resource<Body>> {
    return (await this.#api.patch(this.kind, this.ref, { status }, { subresource: 'status' })) as Resource<Body>;
  }

  /** Sets annotations, and returns the updated object. A null value removes the annotation. */
  async annotate(annotations: Record<string, string | null>): Promise<Resource<Body>> {
    return (await this.#api.patch(this.kind, this.ref, { metadata: { annotations } })) as Resource<Body>;
  }

  /** Deletes the object without waiting for its finalizers. `options` are Kubernetes' `DeleteOptions`. */
  delete(options?: object): Promise<void> {
    return this.#api.delete(this.kind, this.ref, options);
  }

  /** Waits until the object exists and has these fields, as `toMatchObject` compares them. Returns the object. */
  reaches(fields: object): Promise<Resource<Body>> {
    return eventually(async () => {
      const object = await this.get();
      assertMatches(object, fields);
      return object as Resource<Body>;
    });
  }

  /** Waits until the object no longer exists. */
  vanishes(): Promise<void> {
    return eventually(async () => assertSame(await this.get(), undefined));
  }

  /** Returns the Events about the object. */
  async events(): Promise<RecordedEvent[]> {
    const items = await this.#api.list<RecordedEvent>(CoreEvent, { namespace: this.ref.namespace ?? 'default' });
    return items.filter(({ involvedObject: { kind, name } }) => kind === this.kind.kind && name === this.name);
  }
}

/** A handle for an object that a controller manages, with access to the object's workflow. */
export class Managed<Body = unknown> extends Handle<Body> {
  /** The workflow ID. */
  readonly id: string;

  /** @internal */
  constructor(servers: Stack, controller: string, kind: Kind<Body>, ref: Ref) {
    super(servers, kind, ref);
    this.id = workflowId(controller, ref);
  }

  /** @internal */
  workflow<T>(action: (handle: WorkflowHandle) => Promise<T>, runId?: string): Promise<T> {
    return this.servers.temporal.client.call((client) => action(client.workflow.getHandle(this.id, runId)));
  }

  /** Returns the result of the workflow's `status` query. */
  status(): Promise<Status> {
    return this.workflow((handle) => handle.query(statusQuery));
  }

  /** Waits until the status has this phase and these fields. Right after an edit, the previous pass may match. */
  settles(phase: Phase, fields: object = {}): Promise<Status> {
    return eventually(async () => {
      const status = await this.status();
      assertMatches(status, { phase, ...fields });
      return status;
    });
  }

  /** Forces a pass, waits until that pass has ended, and returns the status. */
  async force(): Promise<Status> {
    const reason = randomUUID();
    // Temporal rejects a signal while the workflow continues as new, and this client does not retry.
    await eventually(() => this.workflow((handle) => handle.signal(reconcileSignal, reason)));
    return eventually(async () => {
      const status = await this.status();
      const ran = status.recent.some(({ causes }) => causes.includes(`forced: ${reason}`));
      if (ran && status.phase !== 'Reconciling') return status;
      throw new Error(`the forced pass of ${this.id} has not ended: ${JSON.stringify(status)}`);
    });
  }

  /** Waits until the current spec awaits an approval, and gives it. Returns the message that a person would be shown. */
  approve(): Promise<string> {
    return eventually(async () => {
      const message = await this.approveIfPending();
      if (message !== undefined) return message;
      throw new Error(`${this.id} awaits no approval: ${JSON.stringify(await this.status())}`);
    });
  }

  /** @internal */
  async approveIfPending(): Promise<string | undefined> {
    const { approval, uid } = parseState((await this.workflow((handle) => handle.describe())).memo) ?? {};
    const metadata = approval && (await this.get())?.metadata;
    if (!approval || !metadata || metadata.uid !== uid || metadata.generation !== approval.generation) return undefined;
    const value = annotationFor(approval);
    if (metadata.annotations?.[APPROVE] === value) return undefined;
    await this.annotate({ [APPROVE]: value });
    return approval.message;
  }

  /** Waits for the workflow to complete, as it does once the object is gone. */
  completes(): Promise<void> {
    const describe = () => this.workflow((handle) => handle.describe());
    return eventually(async () => assertSame((await describe()).status.name, 'COMPLETED'));
  }
}
