import type { protos } from '@google-cloud/compute';
import { z } from 'zod';
import type { Call } from '../../call.ts';
import { REQUEST_TIMEOUT } from '../endpoint.ts';
import { errorFor, noCredentials } from '../failure.ts';
import type { GcpGroup } from '../group-id.ts';
import { poll } from '../poll.ts';
import type { Clients } from './clients.ts';
import { failureOfOperation, failureOfRequest, type GcpFailure, type Operation } from './failure.ts';
import type { Template } from './template.ts';

export type Manager = protos.google.cloud.compute.v1.IInstanceGroupManager;

const Checkpoint = z.object({ operation: z.string(), zone: z.string().optional(), region: z.string().optional() });
type OperationId = z.infer<typeof Checkpoint>;

type Result<T> = { value: T; failure?: undefined } | { value?: undefined; failure: GcpFailure };

/** One call's requests about one group. A write returns false if another write is in its way. */
export class Api {
  readonly #clients: Clients;
  readonly #group: GcpGroup;
  readonly #call: Call;

  constructor(clients: Clients, group: GcpGroup, call: Call) {
    this.#clients = clients;
    this.#group = group;
    this.#call = call;
  }

  async getManager(): Promise<Manager> {
    const { zonalGroups, regionalGroups } = this.#clients;
    const { value, failure } = await this.#send(() =>
      this.#manager.zone
        ? zonalGroups.get(this.#manager, this.#options)
        : regionalGroups.get(this.#manager, this.#options),
    );
    if (!failure) return value[0];
    const reason = failure.status === 404 ? 'GroupNotFound' : undefined;
    throw errorFor('GCP', `read group ${this.#group.name}`, failure, reason);
  }

  /** Templates travel as raw JSON, since the generated clients drop the fields that they do not know. */
  async findTemplate(path: string): Promise<Template | undefined> {
    const { value, failure } = await this.#send(() => this.#raw<Template>('GET', path));
    if (failure && failure.status !== 404) throw errorFor('GCP', `read template ${path}`, failure);
    return value;
  }

  insertTemplate(collection: string, template: Template): Promise<boolean> {
    const region = /\/regions\/([^/]+)\//.exec(collection)?.[1];
    return this.#write(`create template ${template.name}`, async () => {
      const { name } = await this.#raw<Operation>('POST', collection, template);
      return { operation: name ?? '', region };
    });
  }

  setTemplate(instanceTemplate: string): Promise<boolean> {
    const { zonalGroups, regionalGroups } = this.#clients;
    const { zone, region } = this.#manager;
    return this.#write(`set the template of group ${this.#group.name}`, async () => {
      const [{ latestResponse }] = await (zone
        ? zonalGroups.setInstanceTemplate(
            { ...this.#manager, instanceGroupManagersSetInstanceTemplateRequestResource: { instanceTemplate } },
            this.#writeOptions,
          )
        : regionalGroups.setInstanceTemplate(
            { ...this.#manager, regionInstanceGroupManagersSetTemplateRequestResource: { instanceTemplate } },
            this.#writeOptions,
          ));
      return { operation: latestResponse.name, zone, region };
    });
  }

  /** Waits for the operation that an earlier attempt left running. How it ended shows in what is read next. */
  async awaitEarlierWrite(): Promise<void> {
    const earlier = Checkpoint.safeParse(this.#call.lastCheckpoint).data;
    if (earlier) await this.#await(earlier);
  }

  async #write(action: string, start: () => Promise<OperationId>): Promise<boolean> {
    const started = await this.#send(start, { isWrite: true });
    if (started.value) this.#call.checkpoint(started.value);
    const failure = started.value ? await this.#await(started.value) : started.failure;
    if (failure && failure.category !== 'busy') throw errorFor('GCP', action, failure);
    return !failure;
  }

  async #await(id: OperationId): Promise<GcpFailure | undefined> {
    let outcome: GcpFailure | undefined;
    await poll(this.#call.signal, async () => {
      const { value, failure } = await this.#send(() => this.#getOperation(id));
      if (failure && failure.status !== 404) throw errorFor('GCP', 'follow an operation', failure);
      // An operation that GCP has forgotten may have ended either way, so the caller must look again.
      outcome = failure ? { ...failure, category: 'busy' } : failureOfOperation(value[0]);
      return failure !== undefined || value[0].status === 'DONE';
    });
    return outcome;
  }

  #getOperation(id: OperationId): Promise<[Operation, ...unknown[]]> {
    const { zoneOperations, regionOperations, globalOperations } = this.#clients;
    const request = { ...id, project: this.#group.project };
    if (id.zone) return zoneOperations.get(request, this.#options);
    return id.region ? regionOperations.get(request, this.#options) : globalOperations.get(request, this.#options);
  }

  async #send<T>(request: () => Promise<T>, { isWrite = false } = {}): Promise<Result<T>> {
    // Fetched apart, or a refusal from the token service would pass for a refusal of the request.
    await this.#clients.auth.getAccessToken().catch((error: unknown) => {
      throw noCredentials('GCP', error);
    });
    this.#call.signal.throwIfAborted();
    if (isWrite) this.#call.checkDeadline();
    return request().then(
      (value) => ({ value }),
      (error: Error) => {
        this.#call.signal.throwIfAborted();
        return { failure: failureOfRequest(error) };
      },
    );
  }

  async #raw<T>(method: 'GET' | 'POST', path: string, data?: object): Promise<T> {
    const { auth, root } = this.#clients;
    const { signal, timeout } = method === 'GET' ? this.#options : this.#writeOptions;
    return (await auth.request<T>({ method, url: root + path, data, signal, timeout, retry: false })).data;
  }

  get #options() {
    return { signal: this.#call.signal, timeout: REQUEST_TIMEOUT, retry: null };
  }

  get #writeOptions() {
    return { ...this.#options, signal: this.#call.writeSignal };
  }

  get #manager(): { project: string; instanceGroupManager: string; zone?: string; region?: string } {
    const { project, scope, location, name } = this.#group;
    return { project, instanceGroupManager: name, [scope === 'zones' ? 'zone' : 'region']: location };
  }
}
