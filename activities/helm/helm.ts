/**
 * Runs the `helm` program. There is no `uninstall`, because it would delete a CRD whatever the live object says.
 *
 * Guarantees: Helm uses the same cluster and user as this process. Once Helm has started, it is killed at its time
 * limit and its temporary folder with the credentials is removed, even if the worker dies first.
 * Assumes: the program is Helm 4, and the caller redacts an error before it leaves the activity, because it may quote
 * manifests, including the values in Secrets.
 */
import { spawn, type ChildProcessByStdio } from 'node:child_process';
import { once } from 'node:events';
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import path from 'node:path';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { codeOf } from '../../resources/errors.ts';
import type { Call } from '../call.ts';
import type { KubernetesClient } from '../kubernetes/client.ts';
import { errorFor, type Ending } from './ending.ts';
import { kubeconfigFor } from './kubeconfig.ts';
import { MAX_HISTORY } from './revisions.ts';

export { HelmError } from './ending.ts';

const SUPERVISOR = path.join(import.meta.dirname, 'supervisor.js');

/** `--server-side=false` keeps the release usable with Helm 3. */
const COMMON_FLAGS = ['--server-side=false', '--no-hooks'];
/** The API server validates the objects, so Helm need not download the cluster's schemas. */
const NO_SCHEMAS = '--disable-openapi-validation';
const HISTORY = `--history-max=${MAX_HISTORY}`;

export interface HelmConfig {
  /** A path, or a name on `PATH`. */
  program: string;
  /** Milliseconds after which Helm is killed. */
  timeLimit: number;
}

interface ReleaseRef {
  name: string;
  namespace: string;
}

/** A chart's files by their paths. */
export type Chart = Record<string, string>;

export class Helm {
  readonly #settings: HelmConfig;
  readonly #api: KubernetesClient;

  constructor(settings: HelmConfig, api: KubernetesClient) {
    this.#settings = settings;
    this.#api = api;
  }

  install(release: ReleaseRef, chart: Chart, call: Call): Promise<void> {
    return this.#run(['install', NO_SCHEMAS], release, './chart', chart, call);
  }

  upgrade(release: ReleaseRef, chart: Chart, call: Call): Promise<void> {
    return this.#run(['upgrade', NO_SCHEMAS, HISTORY, '--reset-values'], release, './chart', chart, call);
  }

  rollBack(release: ReleaseRef, revision: number, call: Call): Promise<void> {
    return this.#run(['rollback', HISTORY], release, String(revision), {}, call);
  }

  async #run(command: string[], { name, namespace }: ReleaseRef, operand: string, chart: Chart, call: Call) {
    const folder = await mkdtemp(path.join(tmpdir(), 'steward-helm-'));
    try {
      await writeFile(path.join(folder, 'kubeconfig'), await kubeconfigFor(this.#api.kubeconfig), { mode: 0o600 });
      await mkdir(path.join(folder, 'chart/templates'), { recursive: true });
      for (const [file, content] of Object.entries(chart)) await writeFile(path.join(folder, 'chart', file), content);
      call.checkDeadline();
      await this.#supervise(
        [...command, ...COMMON_FLAGS, `--namespace=${namespace}`, '--', name, operand],
        folder,
        call,
      );
    } finally {
      await rm(folder, { recursive: true, force: true });
    }
  }

  async #supervise(args: string[], folder: string, { signal, writeSignal }: Call): Promise<void> {
    const { program, timeLimit } = this.#settings;
    const deadline = Date.now() + timeLimit;
    const child = spawn(process.execPath, [SUPERVISOR, String(deadline), folder, program, ...args], {
      cwd: folder,
      env: environmentIn(folder),
      detached: true,
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    // On SIGTERM, Helm marks its revision as failed, so the next pass does not have to wait for the time limit.
    const interrupt = () => child.kill('SIGTERM');
    writeSignal.addEventListener('abort', interrupt);
    try {
      const error = errorFor(await endingOf(child), timeLimit);
      if (!error) return;
      signal.throwIfAborted();
      throw error;
    } finally {
      writeSignal.removeEventListener('abort', interrupt);
    }
  }
}

async function endingOf(supervisor: ChildProcessByStdio<null, Readable, Readable>): Promise<Ending> {
  const { pid, stdout, stderr } = supervisor;
  const [report, output] = await Promise.all([text(stdout), text(stderr), once(supervisor, 'exit')]);
  if (report.endsWith('\n')) return JSON.parse(report) as Ending;
  // Helm may still be running, and nothing would stop it at its time limit.
  if (pid) killGroup(pid);
  return { type: 'unsupervised', code: supervisor.exitCode, signal: supervisor.signalCode, output };
}

function killGroup(leader: number): void {
  try {
    process.kill(-leader, 'SIGKILL');
  } catch (error) {
    if (codeOf(error) !== 'ESRCH') throw error;
  }
}

/** Helm inherits no other variable, so it cannot pick up a plugin, another cluster or another storage driver. */
function environmentIn(folder: string): NodeJS.ProcessEnv {
  return {
    PATH: process.env.PATH,
    HOME: folder,
    KUBECONFIG: path.join(folder, 'kubeconfig'),
    HELM_CACHE_HOME: path.join(folder, 'cache'),
    HELM_CONFIG_HOME: path.join(folder, 'config'),
    HELM_DATA_HOME: path.join(folder, 'data'),
  };
}
