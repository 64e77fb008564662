import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { promisify } from 'node:util';
import { hasStatus } from '../../activities/kubernetes/api-error.ts';
import { pathOf } from '../../lib/paths.ts';
import { MINUTE } from '../../resources/duration.ts';
import type { Patch } from '../../resources/json.ts';
import type { Kind } from '../../resources/kind.ts';
import type { Draft, Ref } from '../../resources/object.ts';
import type { Daemon } from '../sandbox/stack/daemon.ts';
import type { Stack } from '../sandbox/stack/index.ts';
import { Ports } from '../sandbox/stack/ports.ts';
import { Workspace } from '../sandbox/stack/workspace.ts';
import { Handle, Managed } from './handles.ts';
import { globalHooks } from './jest.ts';
import { startTap, type TapOptions, type Write } from './tap.ts';

/** A draft may leave out any field, because the CRD may have a default for it, or the object may exist. */
type PartialDraft<Body> = Draft<unknown extends Body ? unknown : Body | Patch<Body>>;

/** Environment variables, keyed by name. */
type Variables = Record<string, string>;

/** The options of `useStack` and `startStack`. */
export interface StackOptions {
  /** The file that calls `run`, such as `import.meta.resolve('./main.ts')`. */
  program: string | URL;
  /** The program's environment variables. It inherits only `PATH`. A function gets the stack once its servers are ready. */
  env?: Variables | ((stack: TestStack) => Variables | Promise<Variables>);
  /** Flags for the program's `run` command. Default: none. */
  args?: readonly string[];
  /** CRDs to install in addition to the program's own. Default: none. */
  crds?: readonly object[];
  /** How many processes of the program run. They share `env`, so it must not name an address to listen on. Default: 1. */
  replicas?: number;
}

/** This is long because the first use downloads the servers. */
const START_TIMEOUT = 15 * MINUTE;

/** Starts a stack before the tests of this file, and removes it after them. `KEEP_TEST_FILES=1` keeps its logs. */
export function useStack(options: StackOptions): TestStack {
  const { beforeAll, afterAll } = globalHooks();
  const stack = new TestStack(options);
  beforeAll(() => stack.start(), START_TIMEOUT);
  afterAll(() => stack.stop(), MINUTE);
  return stack;
}

/**
 * Starts a stack in any test runner, and returns it once the program is ready. Call its `stop` when the tests are done.
 * If the start fails, nothing is left running.
 */
export async function startStack(options: StackOptions): Promise<TestStack> {
  const stack = new TestStack(options);
  try {
    await stack.start();
    return stack;
  } catch (error) {
    await stack.stop();
    throw error;
  }
}

/** A real API server, garbage collector and Temporal on loopback, with one program running on them. */
export class TestStack {
  /** @internal Intercepts each write that the program makes. */
  onWrite: ((write: Write) => Promise<void>) | undefined;
  /** @internal The processes of the program. */
  readonly replicas: Daemon[] = [];
  readonly #options: StackOptions;
  readonly #taps: { close(): void }[] = [];
  #workspace: Workspace | undefined;
  #servers: Stack | undefined;
  #stopped: Promise<void> | undefined;

  /** @internal */
  constructor(options: StackOptions) {
    this.#options = options;
  }

  /** @internal */
  get servers(): Stack {
    return started(this.#servers);
  }

  /** Creates a controller's object or, if it exists, merges the draft into it. The namespace defaults to `default`. */
  apply<Body>(
    controller: { name: string; kind: Kind<Body> },
    draft: PartialDraft<NoInfer<Body>>,
  ): Promise<Managed<Body>>;
  /** Creates or updates an object of any kind in the same way. The returned handle has no workflow. */
  apply<Body>(kind: Kind<Body>, draft: PartialDraft<NoInfer<Body>>): Promise<Handle<Body>>;
  async apply<Body>(what: Kind<Body> | { name: string; kind: Kind<Body> }, draft: Draft): Promise<Handle<Body>> {
    const { api } = this.servers.kubernetes;
    const kind = 'name' in what ? what.kind : what;
    const ref = normalizeRef(kind, draft.metadata);
    await api.create(kind, { ...draft, metadata: { ...draft.metadata, ...ref } }).catch((error: unknown) => {
      if (hasStatus(error, 409)) return api.patch(kind, ref, draft);
      throw error;
    });
    return 'name' in what ? new Managed(this.servers, what.name, kind, ref) : this.handle(kind, ref);
  }

  /** Returns a handle for an object that may not exist yet, such as a child that the controller will create. */
  handle<Body>(kind: Kind<Body>, ref: Ref): Handle<Body> {
    return new Handle(this.servers, kind, normalizeRef(kind, ref));
  }

  /** Runs kubectl as an administrator, with `input` on standard input. Returns its output, or throws if it fails. */
  kubectl(args: readonly string[], input?: string): Promise<string> {
    return this.servers.kubernetes.kubectl(args, input);
  }

  /** Runs one of the program's commands, such as `['plan', 'widget/a']`. Returns its output, or throws if it fails. */
  async command(args: readonly string[]): Promise<string> {
    const env = this.replicas[0]?.spec.env ?? this.#baseEnvironment();
    const words = [pathOf(this.#options.program), ...args];
    return (await promisify(execFile)(process.execPath, words, { env, maxBuffer: Infinity })).stdout;
  }

  /** Starts a proxy to `url` and returns its URL. Give the program that URL, so that a sweep sees those writes. */
  tap(url: string, { isWrite }: Pick<TapOptions, 'isWrite'> = {}): Promise<string> {
    return this.#tap(url, { isWrite });
  }

  /** Kills every replica of the program as `kill -9` does, starts them again, and waits until they are ready. */
  async restart(): Promise<void> {
    started(this.replicas[0]);
    await this.#killReplicas();
    await Promise.all(this.replicas.map((replica) => replica.start()));
  }

  /** Returns everything that the program has logged, one replica after another. */
  logs(): string {
    started(this.replicas[0]);
    return this.replicas.map((replica) => replica.log()).join('\n');
  }

  /** @internal */
  async start(): Promise<void> {
    const { program, args = [], env, crds = [], replicas = 1 } = this.#options;
    if (!Number.isInteger(replicas) || replicas < 1) {
      throw new Error(`replicas: expected a whole number of at least 1, got ${replicas}`);
    }
    const folder = mkdtempSync(path.join(tmpdir(), 'steward-stack-'));
    const workspace = (this.#workspace = new Workspace(folder, new Ports()));
    const [entry, bundle] = [pathOf(program), workspace.path('workflows.js')];
    // These are loaded late, because the clients take a second to load, and a test without servers needs none of them.
    const { buildProgram } = await import('../sandbox/build-program.ts');
    const built = await buildProgram({ entry, bundle, env: this.#baseEnvironment() });
    process.stderr.write(built.warnings);
    const { Stack } = await import('../sandbox/stack/index.ts');
    const { startProgram } = await import('./start-program.ts');
    this.#servers = await Stack.start(workspace, [...built.crds, ...crds]);

    const options = {
      command: [process.execPath, entry, 'run', ...args],
      env: {
        ...this.#baseEnvironment(),
        KUBECONFIG: await this.#tappedKubeconfig(),
        STEWARD_WORKFLOW_BUNDLE: bundle,
        ...(typeof env === 'function' ? await env(this) : env),
      },
    };
    for (let number = 1; number <= replicas; number++) {
      const { daemon } = await this.servers.steward({ ...options, name: number > 1 ? `steward-${number}` : 'steward' });
      this.replicas.push(daemon);
    }
    await Promise.all(this.replicas.map(startProgram));
  }

  /** Kills the program and the servers, and deletes their files. It is safe to call twice. `useStack` calls it for you. */
  stop(): Promise<void> {
    return (this.#stopped ??= this.#stop());
  }

  /** Calls `stop`, so that you can write `await using stack = await startStack(…)`. */
  [Symbol.asyncDispose](): Promise<void> {
    return this.stop();
  }

  async #killReplicas(): Promise<void> {
    await Promise.all(this.replicas.map((replica) => replica.stop(0)));
  }

  async #stop(): Promise<void> {
    await this.#killReplicas();
    for (const tap of this.#taps) tap.close();
    await (this.#servers ?? this.#workspace)?.kill();
    if (!this.#workspace) return;
    if (process.env.KEEP_TEST_FILES) process.stderr.write(`The stack's files are in ${this.#workspace.dir}\n`);
    else rmSync(this.#workspace.dir, { recursive: true, force: true, maxRetries: 3 });
  }

  #baseEnvironment(): Variables {
    const workspace = started(this.#workspace);
    return { ...workspace.env, NODE_COMPILE_CACHE: workspace.path('compiled') };
  }

  async #tap(url: string, options: Omit<TapOptions, 'onWrite'>): Promise<string> {
    const tap = await startTap(url, { ...options, onWrite: (write) => this.onWrite?.(write) ?? write.pass() });
    this.#taps.push(tap);
    return tap.url;
  }

  async #tappedKubeconfig(): Promise<string> {
    const { workspace, kubernetes } = this.servers;
    const { server } = kubernetes.api.connection;
    const key = readFileSync(workspace.path('pki/apiserver.key'));
    const cert = readFileSync(workspace.path('pki/apiserver.crt'));
    const proxy = await this.#tap(server, { tls: { key, cert } });
    const config = readFileSync(kubernetes.stewardKubeconfig, 'utf8').replace(server, proxy);
    const file = workspace.path('pki/tapped.kubeconfig');
    writeFileSync(file, config, { mode: 0o600 });
    return file;
  }
}

function normalizeRef({ scope }: Kind, { namespace = 'default', name }: Ref): Ref {
  return scope === 'Namespaced' ? { namespace, name } : { name };
}

function started<T>(part: T | undefined): T {
  if (part) return part;
  throw new Error('the stack has not started: use it in a test, or in a hook that comes after useStack');
}
