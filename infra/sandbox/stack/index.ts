import { mkdirSync } from 'node:fs';
import { SECOND } from '../../../resources/duration.ts';
import type { Daemon } from './daemon.ts';
import { startKubernetes, type Kubernetes, type KubernetesRelease } from './kubernetes.ts';
import type { Workspace } from './workspace.ts';
import { startTemporal, type TemporalProfile, type TemporalServer } from './temporal.ts';

interface StewardOptions {
  /** The name of the process's log, ports and data folder. Default: `steward`. */
  name?: string;
  /** The whole command line, such as `node cli/main.ts run`. */
  command: readonly string[];
  env?: Record<string, string>;
}

/** Kubernetes and Temporal on loopback. The sandbox and the tests both run on this. */
export class Stack {
  readonly workspace: Workspace;
  readonly kubernetes: Kubernetes;
  readonly temporal: TemporalServer;

  private constructor(workspace: Workspace, kubernetes: Kubernetes, temporal: TemporalServer) {
    this.workspace = workspace;
    this.kubernetes = kubernetes;
    this.temporal = temporal;
  }

  static async start(
    workspace: Workspace,
    crds: readonly object[],
    signal?: AbortSignal,
    profile?: TemporalProfile,
    release?: KubernetesRelease,
  ): Promise<Stack> {
    mkdirSync(workspace.path('home'), { recursive: true });
    const starting = [
      startKubernetes(workspace, crds, signal, release),
      startTemporal(workspace, signal, profile),
    ] as const;
    try {
      return new Stack(workspace, ...(await Promise.all(starting)));
    } catch (error) {
      // The other server may be about to start a process, so wait for it before stopping.
      await Promise.allSettled(starting);
      await workspace.stop();
      throw error;
    }
  }

  /** Returns a Steward process that is configured for this stack but not yet started. */
  async steward({ name = 'steward', command, env }: StewardOptions): Promise<{ daemon: Daemon; url: string }> {
    const address = `127.0.0.1:${await this.workspace.ports.take(name)}`;
    const catalogAddress =
      env?.STEWARD_CATALOG_ADDRESS ?? `127.0.0.1:${await this.workspace.ports.take(`${name}-catalogs`)}`;
    const daemon = this.workspace.daemon({
      name,
      command,
      env: {
        KUBECONFIG: this.kubernetes.stewardKubeconfig,
        TEMPORAL_ADDRESS: this.temporal.address,
        STEWARD_HTTP_ADDRESS: address,
        STEWARD_CATALOG_ADDRESS: catalogAddress,
        STEWARD_DATA_DIR: this.workspace.path('data', name),
        ...env,
      },
      async ready() {
        const response = await fetch(`http://${address}/readyz`);
        const problems = await response.text();
        if (!response.ok) throw new Error(problems.trim());
        return true;
      },
      grace: 25 * SECOND,
    });
    return { daemon, url: `http://${address}` };
  }

  async stop(): Promise<void> {
    await this.#disconnect();
    await this.workspace.stop();
  }

  /** For a stack whose data is not used again. */
  async kill(): Promise<void> {
    await this.#disconnect();
    await this.workspace.kill();
  }

  async #disconnect(): Promise<void> {
    await Promise.all([this.kubernetes.api.connection.close(), this.temporal.client.close()]);
  }
}
