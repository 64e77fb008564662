import type { KubernetesClient } from '../../activities/kubernetes/client.ts';
import type { ControllerConfig } from '../../resources/controller-config.ts';
import type { Environment } from '../../resources/environment.ts';
import type { Ref } from '../../resources/object.ts';
import type { Activities, Service } from '../../workflows/api/service.ts';
import type { ListWatch } from '../dispatcher/reflector.ts';
import type { Logger } from '../telemetry/log.ts';

/** The worker's half of a service. It reads the settings and creates the activities, only in the service's role. */
export interface Provider<A extends Activities = Activities, H extends Host = Host, Created = A> {
  /** The service that this provider implements. */
  service: Service<A>;
  /** The role's calls per second, over all replicas. `STEWARD_<ROLE>_RATE_LIMIT` overrides it. Default: no limit. */
  rateLimit?: number;
  /**
   * Reads the settings. If some are `missing`, the process still starts, and resources that need the service block.
   * `create` may return a promise, so that it can import a large library only in the role that needs it.
   */
  configure(env: Environment): { missing: string[] } | { create(host: H): Created };
}

/** A provider whose `create` may or may not return a promise. */
export type AnyProvider = Provider<Activities, Host, Activities | Promise<Activities>>;

/** The basic services that the process offers to its providers. A test can easily fake them. */
export interface Host {
  /** The process's logger, which writes JSON lines. */
  log: Logger;
  /** Runs a task alongside the workers, and aborts its signal once they have drained. A rejection ends the process. */
  background(task: (signal: AbortSignal) => Promise<void>): void;
  /** Forces a pass, as the `reconcile` signal does. */
  force(controller: string, ref: Ref, reason: string): Promise<void>;
}

/** Everything that the process offers to its providers. */
export interface ProviderHost extends Host {
  /** The settings of each controller that is switched on, by its name. */
  configs: ReadonlyMap<string, ControllerConfig>;
  /** How long the process may take to drain, in milliseconds. It is `STEWARD_DRAIN_TIMEOUT`, by default 20 seconds. */
  drainTimeout: number;
  /** Returns the Kubernetes client. Call this in `create`. A role in which no provider calls it needs no kubeconfig. */
  kubernetes(): KubernetesClient;
  /** @internal Starts a pass that is not forced, after any that is running. Does nothing if there is no workflow. */
  wake(controller: string, ref: Ref, cause: string): Promise<void>;
  /** Keeps a store equal to the objects of one kind, until the signal is aborted. */
  watch(source: ListWatch, options: WatchOptions): Promise<void>;
  /**
   * Adds the readiness check of a server that clients reach directly, and returns the function that makes it pass. In a
   * process that runs only this role, no other check counts, so the server stays in service while Temporal is down.
   * @param progress Returns what `/readyz` says about the server until then. Default: `starting`.
   */
  servingCheck(name: string, progress?: () => string): () => void;
  /** Registers a Prometheus counter, and returns the function that adds one to it. */
  counter<Label extends string>(
    name: string,
    help: string,
    ...labels: Label[]
  ): (labels: Record<Label, string | number>) => void;
}

/** The options of `ProviderHost.watch`. */
export interface WatchOptions {
  /** The controller that the watch is for, which labels its metrics. */
  controller: string;
  /** Names the watcher in the readiness check, which is called "<owner>'s watch of <kind>". */
  owner: string;
  /** Ends the watch. */
  signal: AbortSignal;
  /** Called after each complete list. `again` is false the first time. */
  onListed(this: void, again: boolean): void;
}

/** Declares a provider. It returns its argument, and exists to check the types. */
export function defineProvider<A extends Activities, Created extends A | Promise<A> = A>(
  provider: Provider<A, ProviderHost, Created>,
): Provider<A, Host, Created> {
  return provider;
}
