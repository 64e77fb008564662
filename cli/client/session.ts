import { isGrpcServiceError, NamespaceNotFoundError } from '@temporalio/client';
import { ApiError } from '../../activities/kubernetes/api-error.ts';
import { KubernetesClient } from '../../activities/kubernetes/client.ts';
import { Connection } from '../../activities/kubernetes/connection.ts';
import { formatDuration, SECOND } from '../../resources/duration.ts';
import { messageOf } from '../../resources/errors.ts';
import { readEnvironment } from '../../workers/config/environment.ts';
import type { Program } from '../../workers/program/program.ts';
import { GRPC, hasCode, TemporalClient, type Action } from '../../workers/temporal/client.ts';
import { chooseEndpoints, type Endpoints } from './endpoints.ts';
import { CommandError, EXIT } from './exit.ts';
import { checkNamespace, type Scope } from './names.ts';
import type { CommonOptions } from './verb.ts';

/** However long a pass may take, a server that is silent for this long will not answer. */
const MAX_REQUEST = 30 * SECOND;

/** One command's connections. Neither is made until it is used, so a command may do with one of the two. */
export class Session {
  readonly program: Program;
  readonly options: CommonOptions;
  readonly scope: Scope;
  /** `askCluster` and `askTemporal` add a deadline to these, and give their failures an exit code. */
  readonly api: KubernetesClient;
  readonly temporal: TemporalClient;
  readonly #uiUrl: string | undefined;
  readonly #patience: number;

  static async open(program: Program, options: CommonOptions): Promise<Session> {
    return new Session(program, options, await chooseEndpoints(options, readEnvironment(process.env)));
  }

  private constructor(program: Program, options: CommonOptions, { loadConfig, temporal, uiUrl }: Endpoints) {
    const config = loadConfig();
    const namespace = options.namespace ?? (config.getContextObject(config.currentContext)?.namespace || 'default');
    this.program = program;
    this.options = options;
    this.scope = { namespace: checkNamespace(namespace), explicit: options.namespace !== undefined };
    this.api = new KubernetesClient(new Connection(loadConfig));
    this.temporal = new TemporalClient(temporal);
    this.#uiUrl = uiUrl;
    this.#patience = Math.min(options.timeout, MAX_REQUEST);
  }

  async askCluster<T>(action: (api: KubernetesClient, signal: AbortSignal) => Promise<T>): Promise<T> {
    const signal = AbortSignal.timeout(this.#patience);
    const who = `the API server at ${this.api.connection.route}`;
    try {
      return await action(this.api, signal);
    } catch (error) {
      if (error instanceof ApiError) throw new Error(`${who} refused`, { cause: error });
      if (signal.aborted) throw silent(who, this.#patience);
      // Network and TLS errors have a code; ours do not.
      if (!(typeof error === 'object' && error !== null && 'code' in error)) throw error;
      throw new CommandError(EXIT.unreachable, `${who} is unreachable: ${messageOf(error)}`);
    }
  }

  /** The action is run again while Temporal says that it is asked too much. */
  async askTemporal<T>(action: Action<T>, timeout = this.#patience): Promise<T> {
    const who = `Temporal at ${this.temporal.address}`;
    try {
      return await this.temporal.callWithBackoff(action, timeout);
    } catch (error) {
      if (hasCode(error, GRPC.DEADLINE_EXCEEDED)) throw silent(who, timeout);
      if (hasCode(error, GRPC.UNAVAILABLE)) {
        throw new CommandError(EXIT.unreachable, `${who} is unreachable: ${detailOf(error)}`);
      }
      if (lacksNamespace(error)) {
        throw new CommandError(
          EXIT.usage,
          `${who} has no namespace ${this.temporal.namespace}; see TEMPORAL_NAMESPACE`,
        );
      }
      throw error;
    }
  }

  /** The workflow's page in the Temporal UI, if it is known where that is. */
  linkTo(workflowId: string, runId: string): string | undefined {
    const path = ['namespaces', this.temporal.namespace, 'workflows', workflowId, runId].map(encodeURIComponent);
    return this.#uiUrl && [this.#uiUrl, ...path].join('/');
  }

  async close(): Promise<void> {
    await Promise.all([this.api.connection.close(), this.temporal.close()]);
  }
}

function silent(who: string, timeout: number): CommandError {
  return new CommandError(EXIT.timeout, `${who} did not answer within ${formatDuration(timeout)}`);
}

/** The SDK gives this failure a type of its own only on some of its paths. */
function lacksNamespace(error: unknown): boolean {
  return error instanceof NamespaceNotFoundError || /^Namespace \S+ is not found/.test(detailOf(error));
}

function detailOf(error: unknown): string {
  if (isGrpcServiceError(error)) return error.details.replace(/^.*Last error: (Error: )?|\.? Resolution note:.*/gs, '');
  return error instanceof Error && error.cause ? detailOf(error.cause) : messageOf(error);
}
