import { randomUUID } from 'node:crypto';
import type { WorkflowHandle } from '@temporalio/client';
import { CoreEvent } from '../../activities/kubernetes/kinds.ts';
import type { Patch } from '../../resources/json.ts';
import type { Kind } from '../../resources/kind.ts';
import type { Ref, Resource } from '../../resources/object.ts';
import { reconcileSignal, statusQuery, workflowId } from '../../workflows/lifecycle/protocol.ts';
import type { Phase, Status } from '../../workflows/lifecycle/protocol.ts';
import type { Stack } from '../sandbox/stack/index.ts';
import { eventually } from './eventually.ts';
import { expect } from './jest.ts';

export interface RecordedEvent {
  type: 'Normal' | 'Warning';
  reason: string;
  message: string;
  count: number;
  involvedObject: { kind: string; name: string };
}

/** An object in the cluster, as a user handles it. */
export class Handle<Body = unknown> {
  readonly kind: Kind<Body>;
  readonly name: string;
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

  /** With every field that the API server has. */
  async get(): Promise<Resource<Body> | undefined> {
    return (await this.#api.get(this.kind, this.ref)) as Resource<Body> | undefined;
  }

  /** A merge patch. */
  async patch(patch: Patch<Resource<Body>>): Promise<Resource<Body>> {
    return (await this.#api.patch(this.kind, this.ref, patch as object)) as Resource<Body>;
  }

  async patchStatus(status: object): Promise<Resource<Body>> {
    return (await this.#api.patch(this.kind, this.ref, { status }, { subresource: 'status' })) as Resource<Body>;
  }

  async annotate(annotations: Record<string, string | null>): Promise<Resource<Body>> {
    return (await this.#api.patch(this.kind, this.ref, { metadata: { annotations } })) as Resource<Body>;
  }

  /** @param options Kubernetes' `DeleteOptions`. */
  delete(options?: object): Promise<void> {
    return this.#api.delete(this.kind, this.ref, options);
  }

  /** Waits until the object exists and has these fields. */
  reaches(fields: object): Promise<Resource<Body>> {
    return eventually(async () => {
      const object = await this.get();
      expect(object).toMatchObject(fields);
      return object as Resource<Body>;
    });
  }

  vanishes(): Promise<void> {
    return eventually(async () => expect(await this.get()).toBe(undefined));
  }

  async events(): Promise<RecordedEvent[]> {
    const items = await this.#api.list<RecordedEvent>(CoreEvent, { namespace: this.ref.namespace ?? 'default' });
    return items.filter(({ involvedObject: { kind, name } }) => kind === this.kind.kind && name === this.name);
  }
}

/** An object together with its workflow. */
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

  /** The workflow's `status` query. */
  status(): Promise<Status> {
    return this.workflow((handle) => handle.query(statusQuery));
  }

  /** Waits for a phase, and for any other fields of the status. Just after an edit, the phase may be the earlier one. */
  settles(phase: Phase, fields: object = {}): Promise<Status> {
    return eventually(async () => {
      const status = await this.status();
      expect(status).toMatchObject({ phase, ...fields });
      return status;
    });
  }

  /** Forces a pass, and waits for the end of that very pass. */
  async force(): Promise<Status> {
    const reason = randomUUID();
    // Temporal refuses a signal while the workflow continues as new, and this client does not retry.
    await eventually(() => this.workflow((handle) => handle.signal(reconcileSignal, reason)));
    return eventually(async () => {
      const status = await this.status();
      const ran = status.recent.some(({ causes }) => causes.includes(`forced: ${reason}`));
      if (ran && status.phase !== 'Reconciling') return status;
      throw new Error(`the forced pass of ${this.id} has not ended: ${JSON.stringify(status)}`);
    });
  }

  /** Waits for the workflow to complete, as it does once the object is gone. */
  completes(): Promise<void> {
    const describe = () => this.workflow((handle) => handle.describe());
    return eventually(async () => expect((await describe()).status.name).toBe('COMPLETED'));
  }
}
