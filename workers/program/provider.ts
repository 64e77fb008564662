import type { KubernetesClient } from '../../activities/kubernetes/client.ts';
import type { ControllerConfig, Environment } from '../../resources/environment.ts';
import type { Kind } from '../../resources/kind.ts';
import type { Ref } from '../../resources/object.ts';
import type { Scope } from '../../resources/scope.ts';
import type { Activities, Service } from '../../workflows/api/service.ts';
import type { Settings } from '../config/settings.ts';
import type { Admission } from '../runtime/admission.ts';
import type { Check } from '../telemetry/health.ts';
import type { Logger } from '../telemetry/log.ts';
import type { Metrics } from '../telemetry/metrics.ts';

/** The worker's half of a service: it reads the settings and builds the activities, only in the service's role. */
export interface Provider<A extends Activities = Activities> {
  service: Service<A>;
  /** The default for the role's calls a second, over all replicas. */
  rateLimit?: number;
  /** With settings missing the process still starts, and the resources that need this service block. */
  configure(env: Environment): { missing: string[] } | { create(host: Host): A };
}

/** What the process offers to its providers. The package's types leave out what is marked as internal. */
export interface Host {
  log: Logger;
  /** Runs beside the workers. Its signal is aborted once they have drained. If it rejects, the process ends. */
  background(task: (signal: AbortSignal) => Promise<void>): void;
  /** Forces a pass, as the `reconcile` signal does. */
  force(controller: string, ref: Ref, reason: string): Promise<void>;

  /** @internal Connects on first use, so a role that never calls it needs no kubeconfig. */
  cluster(): KubernetesClient;
  /** @internal */
  metrics: Metrics;
  /** @internal All that the program's controllers declare. */
  kinds: readonly Kind[];
  /** @internal By controller, for those that are switched on. */
  configs: ReadonlyMap<string, ControllerConfig>;
  /** @internal */
  scope: Scope;
  /** @internal */
  admission: Admission;
  /** @internal */
  settings: Settings;
  /** @internal Something that must be so for the process to be ready. */
  check(name: string): Check;
  /** @internal The check of a server that clients reach directly. Where its role runs alone, no other check counts. */
  servingCheck(name: string): Check;
}

export function defineProvider<A extends Activities>(provider: Provider<A>): Provider<A> {
  return provider;
}
