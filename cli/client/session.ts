import { isGrpcServiceError, NamespaceNotFoundError } from '@temporalio/client';
import { ApiError } from '../../activities/kubernetes/api-error.ts';
import { KubernetesClient } from '../../activities/kubernetes/client.ts';
import { Connection } from '../../activities/kubernetes/connection.ts';
import { formatDuration, SECOND } from '../../resources/duration.ts';
import type { Environment } from '../../resources/environment.ts';
import { messageOf } from '../../resources/errors.ts';
import { readEnvironment } from '../../workers/config/environment.ts';
import type { Program } from '../../workers/program/program.ts';
import { GRPC, hasCode, TemporalClient, type Action } from '../../workers/temporal/client.ts';
import { readDeploymentRecord } from '../../workers/temporal/deployment.ts';
import { UiLinks } from '../../workers/temporal/ui.ts';
import { Deployment } from './deployment.ts';
import { chooseEndpoints, type Endpoints } from './endpoints.ts';
import { CommandError, EXIT } from './exit.ts';
import { checkNamespace, type Scope } from './names.ts';
import { note } from './output.ts';
import type { CommonOptions } from './verb.ts';

/** The limit for one request, even if `--timeout` is longer because the command waits for a pass. */
const MAX_REQUEST_TIMEOUT = 30 * SECOND;

/** A command that keeps running, such as `wait`, notices a rolling update after this long. */
const CACHE_LIFETIME = 5 * SECOND;

/** One command's connections. Each is opened on first use, so a command may work with only one of the two servers. */
export class Session<Options extends CommonOptions = CommonOptions> {
  readonly program: Program;
  readonly options: Options;
  readonly scope: Scope;
  readonly temporal: TemporalClient;
  /** Undefined if the address of the Temporal UI is not known. */
  readonly links: UiLinks | undefined;
  readonly env: Environment = readEnvironment(process.env);
  readonly #cache = new Map<string, { until: number; value: Promise<unknown> }>();
  readonly #noted = new Set<string>();
  readonly #api: KubernetesClient;
  readonly #requestTimeout: number;

  static async open<Options extends CommonOptions>(program: Program, options: Options): Promise<Session<Options>> {
    return new Session(program, options, await chooseEndpoints(options, readEnvironment(process.env)));
  }

  private constructor(program: Program, options: Options, { loadConfig, temporal, uiUrl }: Endpoints) {
    const config = loadConfig();
    const namespace = options.namespace ?? (config.getContextObject(config.currentContext)?.namespace || 'default');
    this.program = program;
    this.options = options;
    this.scope = { namespace: checkNamespace(namespace), explicit: options.namespace !== undefined };
    this.#api = new KubernetesClient(new Connection(loadConfig));
    this.temporal = new TemporalClient(temporal);
    this.links = uiUrl ? new UiLinks(uiUrl, this.temporal.namespace, program.name) : undefined;
    this.#requestTimeout = Math.min(options.timeout, MAX_REQUEST_TIMEOUT);
  }

  /** Like `askTemporal`, this sets a deadline and maps errors to exit codes. */
  async askCluster<T>(action: (api: KubernetesClient, signal: AbortSignal) => Promise<T>): Promise<T> {
    const signal = AbortSignal.timeout(this.#requestTimeout);
    const server = `the API server at ${this.#api.connection.route}`;
    try {
      return await action(this.#api, signal);
    } catch (error) {
      if (error instanceof ApiError) throw new Error(`${server} returned an error`, { cause: error });
      if (signal.aborted) throw timeoutError(server, this.#requestTimeout);
      if (error instanceof CommandError) throw error;
      // Network and TLS errors have a `code`. Steward's own errors do not.
      if (!(typeof error === 'object' && error !== null && 'code' in error)) throw error;
      throw new CommandError(EXIT.unreachable, `${server} is unreachable: ${messageOf(error)}`);
    }
  }

  /** Retries the action while Temporal's rate limit rejects it. */
  async askTemporal<T>(action: Action<T>, timeout = this.#requestTimeout): Promise<T> {
    const { address, namespace } = this.temporal;
    const server = `Temporal at ${address}`;
    try {
      return await this.temporal.callWithBackoff(action, timeout);
    } catch (error) {
      if (hasCode(error, GRPC.DEADLINE_EXCEEDED)) throw timeoutError(server, timeout);
      if (hasCode(error, GRPC.UNAVAILABLE)) {
        throw new CommandError(EXIT.unreachable, `${server} is unreachable: ${detailOf(error)}`);
      }
      if (lacksNamespace(error)) {
        throw new CommandError(EXIT.usage, `${server} has no namespace ${namespace}; check TEMPORAL_NAMESPACE`);
      }
      throw error;
    }
  }

  deployment(): Promise<Deployment> {
    return this.cached('deployment', async () => {
      const record = await this.askTemporal((client) => readDeploymentRecord(client, this.program.name));
      return new Deployment(record, this.env, this.temporal.namespace);
    });
  }

  /** Shares one read among all the resources of a command. */
  cached<T>(key: string, read: () => Promise<T>): Promise<T> {
    const known = this.#cache.get(key);
    if (known && Date.now() < known.until) return known.value as Promise<T>;
    const value = read();
    this.#cache.set(key, { until: Date.now() + CACHE_LIFETIME, value });
    return value;
  }

  /** Prints a note that would otherwise repeat for each resource, or at each poll. */
  noteOnce(text: string): void {
    if (!this.#noted.has(text)) note(text);
    this.#noted.add(text);
  }

  async close(): Promise<void> {
    await Promise.all([this.#api.connection.close(), this.temporal.close()]);
  }
}

function timeoutError(server: string, timeout: number): CommandError {
  return new CommandError(EXIT.timeout, `${server} did not answer within ${formatDuration(timeout)}`);
}

/** Only some SDK calls throw a `NamespaceNotFoundError`, so the message is checked too. */
function lacksNamespace(error: unknown): boolean {
  return error instanceof NamespaceNotFoundError || /^Namespace \S+ is not found/.test(detailOf(error));
}

function detailOf(error: unknown): string {
  if (isGrpcServiceError(error)) return error.details.replace(/^.*Last error: (Error: )?|\.? Resolution note:.*/gs, '');
  return error instanceof Error && error.cause ? detailOf(error.cause) : messageOf(error);
}
