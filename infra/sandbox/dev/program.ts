/** A user's program on a stack, which can be loaded again from its files. */
import { randomUUID } from 'node:crypto';
import { renameSync } from 'node:fs';
import { note } from '../../../cli/client/output.ts';
import { buildProgram } from '../build-program.ts';
import type { Daemon } from '../stack/daemon.ts';
import type { Stack } from '../stack/index.ts';
import { AppliedCrds } from './crds.ts';
import { programEnvironment } from './environment.ts';
import { LogPrinter } from './log-printer.ts';
import { Sources } from './sources.ts';

export interface ProgramSource {
  /** The file that calls `run`. */
  entry: string;
  /** Flags for Node itself. */
  nodeFlags: readonly string[];
}

const BUNDLE = 'workflows.js';

export class DevProgram {
  readonly #stack: Stack;
  readonly #source: ProgramSource;
  readonly #daemon: Daemon;
  readonly #crds: AppliedCrds;
  readonly #sources: Sources;
  readonly #log: LogPrinter;

  static async create(stack: Stack, source: ProgramSource): Promise<DevProgram> {
    const { daemon } = await stack.steward({
      name: 'program',
      command: [process.execPath, ...source.nodeFlags, source.entry, 'run'],
      env: programEnvironment(stack, process.env),
    });
    return new DevProgram(stack, source, daemon);
  }

  private constructor(stack: Stack, source: ProgramSource, daemon: Daemon) {
    this.#stack = stack;
    this.#source = source;
    this.#daemon = daemon;
    this.#crds = new AppliedCrds(stack.kubernetes);
    this.#sources = new Sources(source.entry, stack.workspace.path('sources.jsonl'));
    this.#log = new LogPrinter(daemon.spec.logFile);
    daemon.onCrash = () => {
      this.#log.flush();
      note('The program exited. Save a file to start it again.');
    };
  }

  get isRunning(): boolean {
    return this.#daemon.pid !== undefined;
  }

  /** Applies the CRDs and restarts the program. If the new version has a mistake, it throws, and the old one runs on. */
  async load(signal: AbortSignal): Promise<void> {
    const { workspace } = this.#stack;
    const { entry, nodeFlags } = this.#source;
    const { env } = this.#daemon.spec;
    const bundle = workspace.path(`next-${BUNDLE}`);
    // The program logs its warnings itself when it starts.
    const { crds } = await this.#sources.record((flag) =>
      buildProgram({
        entry,
        nodeFlags: [...nodeFlags, flag],
        env: { ...env, STEWARD_WORKFLOW_BUNDLE: '' },
        bundle,
        signal,
      }),
    );
    await this.#crds.apply(crds, signal);

    await this.#daemon.stop();
    signal.throwIfAborted();
    env.STEWARD_WORKFLOW_BUNDLE = workspace.path(BUNDLE);
    renameSync(bundle, env.STEWARD_WORKFLOW_BUNDLE);
    // A change to a provider leaves the bundle as it was, but every resource should still get a pass.
    env.STEWARD_BUILD_ID = randomUUID();
    this.#daemon.spawn();
  }

  /** Returns a file that has changed since the last `load` read it, if there is one. */
  changedFile(): string | undefined {
    return this.#sources.changed();
  }

  /** Prints the rest of the log. Stopping the stack stops the program. */
  close(): void {
    this.#log.close();
  }
}
