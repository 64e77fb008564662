import { spawn, type ChildProcess } from 'node:child_process';
import { closeSync, mkdirSync, openSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { SECOND } from '../../../resources/duration.ts';
import { until } from '../until.ts';

/**
 * Replaces the shell with the program, next to a watchdog that blocks on a pipe from this process. However this process
 * dies, the pipe closes, and the watchdog kills its process group: the program and everything that the program started.
 */
const WITH_WATCHDOG = '(read _ <&3; kill -KILL 0) & exec "$@" 3<&-';

export interface DaemonSpec {
  name: string;
  command: readonly string[];
  /** The whole environment. Nothing is inherited, so that none of the user's clusters or credentials can be reached. */
  env: Record<string, string>;
  logFile: string;
  /** Throws or returns a falsy value until the program is serving. */
  ready: () => unknown;
  /** Milliseconds that the program gets to exit after SIGTERM. Default: 0, which sends SIGKILL at once. */
  grace?: number;
}

/** A background program that cannot outlive this process. It can be stopped and started again. */
export class Daemon {
  readonly spec: DaemonSpec;
  /** Called if the program exits although `stop` was not called. */
  onCrash: ((error: Error) => void) | undefined;
  #run: { child: ChildProcess; ended: Promise<number | string>; gone: AbortController; stopping: boolean } | undefined;

  constructor(spec: DaemonSpec) {
    this.spec = spec;
  }

  get pid(): number | undefined {
    return this.#run?.gone.signal.aborted ? undefined : this.#run?.child.pid;
  }

  /** Starts the program and waits until it is ready. */
  async start(signal?: AbortSignal): Promise<void> {
    const gone = this.spawn();
    await until(`${this.spec.name} (see ${this.spec.logFile})`, this.spec.ready, {
      signal: signal ? AbortSignal.any([signal, gone]) : gone,
    });
  }

  /** Starts the program without waiting. The returned signal is aborted when the program exits. */
  spawn(): AbortSignal {
    const { name, command, env, logFile } = this.spec;
    mkdirSync(path.dirname(logFile), { recursive: true });
    const log = openSync(logFile, 'a');
    // A separate process group keeps Ctrl-C from reaching the program, so that daemons can be stopped in order.
    const child = spawn('/bin/sh', ['-c', WITH_WATCHDOG, name, ...command], {
      env,
      detached: true,
      stdio: ['ignore', log, log, 'pipe'],
    });
    closeSync(log);

    const ended = new Promise<number | string>((resolve) => {
      child.once('exit', (code, signal) => resolve(code ?? signal ?? 'unknown'));
      child.once('error', (error) => resolve(error.message));
    });
    const run = { child, ended, gone: new AbortController(), stopping: false };
    this.#run = run;
    void ended.then((status) => {
      child.stdio[3]?.destroy();
      const tail = this.log().split('\n').slice(-8).join('\n');
      const error = new Error(`${name} exited (${status}). The last lines of ${logFile}:\n${tail}`);
      run.gone.abort(error);
      if (!run.stopping) this.onCrash?.(error);
    });
    return run.gone.signal;
  }

  /** Returns the program's exit code, or the signal that killed it. */
  async stop(grace = this.spec.grace ?? 0): Promise<number | string | undefined> {
    if (!this.#run) return undefined;
    const { child, ended } = this.#run;
    this.#run.stopping = true;
    child.kill(grace > 0 ? 'SIGTERM' : 'SIGKILL');
    const killTimer = setTimeout(() => child.kill('SIGKILL'), grace + SECOND);
    return ended.finally(() => clearTimeout(killTimer));
  }

  log(): string {
    try {
      return readFileSync(this.spec.logFile, 'utf8').trimEnd();
    } catch {
      return '';
    }
  }
}
