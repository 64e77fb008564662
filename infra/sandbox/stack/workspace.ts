import path from 'node:path';
import { Daemon, type DaemonSpec } from './daemon.ts';
import type { Ports } from './ports.ts';

/** The folder, the ports and the processes of one local stack. */
export class Workspace {
  readonly dir: string;
  readonly ports: Ports;
  readonly daemons: Daemon[] = [];
  /** The base of every process's environment. It has its own HOME, so no tool finds the user's own configuration. */
  readonly env: Record<string, string>;

  constructor(dir: string, ports: Ports) {
    this.dir = path.resolve(dir);
    this.ports = ports;
    this.env = {
      PATH: process.env.PATH ?? '',
      HOME: this.path('home'),
      // Without these, Temporal checks online for new versions and the cloud SDKs probe metadata addresses.
      TEMPORAL_VERSION_CHECK_DISABLED: '1',
      AWS_EC2_METADATA_DISABLED: 'true',
      METADATA_SERVER_DETECTION: 'none',
    };
  }

  path(...parts: string[]): string {
    return path.join(this.dir, ...parts);
  }

  daemon({ env, ...spec }: Omit<DaemonSpec, 'env' | 'logFile'> & Partial<Pick<DaemonSpec, 'env'>>): Daemon {
    const logFile = this.path('logs', `${spec.name}.log`);
    const daemon = new Daemon({ ...spec, env: { ...this.env, ...env }, logFile });
    this.daemons.push(daemon);
    return daemon;
  }

  /** Stops the daemons in reverse order, so that each stops before those that it depends on. */
  async stop(): Promise<void> {
    for (const daemon of this.daemons.toReversed()) await daemon.stop();
  }

  /** For a workspace whose data is not used again, and so needs no orderly shutdown. */
  async kill(): Promise<void> {
    await Promise.all(this.daemons.map((daemon) => daemon.stop(0)));
  }
}
