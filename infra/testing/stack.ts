/** A real API server, garbage collector and Temporal on loopback, with one program running on them. */
import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { promisify } from 'node:util';
import { hasStatus } from '../../activities/kubernetes/api-error.ts';
import { parseYaml } from '../../lib/documents/yaml.ts';
import { pathOf } from '../../lib/paths.ts';
import { MINUTE } from '../../resources/duration.ts';
import type { Kind } from '../../resources/kind.ts';
import type { Draft, Ref } from '../../resources/object.ts';
import type { Daemon } from '../sandbox/stack/daemon.ts';
import { Stack } from '../sandbox/stack/index.ts';
import { Ports } from '../sandbox/stack/ports.ts';
import { Site } from '../sandbox/stack/site.ts';
import { Handle, Managed } from './handles.ts';
import { afterAll, beforeAll } from './jest.ts';
import { startTap, type TapOptions, type Write } from './tap.ts';

type Variables = Record<string, string>;

export interface StackOptions {
  /** The file that calls `run`, such as `import.meta.resolve('./main.ts')`. */
  program: string | URL;
  /** Its settings. It inherits no variable but `PATH`. A function is called once the servers are up. */
  env?: Variables | (() => Variables | Promise<Variables>);
  /** Flags for its `run`. */
  args?: readonly string[];
  /** CRDs to install beside its own. */
  crds?: readonly object[];
}

/** The first use downloads the servers. */
const START_TIMEOUT = 15 * MINUTE;

/** Starts a stack before the tests of this file, and removes it after them. `KEEP_TEST_FILES=1` keeps its logs. */
export function useStack(options: StackOptions): TestStack {
  const stack = new TestStack(options);
  beforeAll(() => stack.start(), START_TIMEOUT);
  afterAll(() => stack.stop(), MINUTE);
  return stack;
}

export class TestStack {
  /** @internal Decides what becomes of each write of the program. */
  onWrite: ((write: Write) => Promise<void>) | undefined;
  readonly #options: StackOptions;
  readonly #taps: { close(): void }[] = [];
  #site: Site | undefined;
  #servers: Stack | undefined;
  #program: Daemon | undefined;

  /** @internal */
  constructor(options: StackOptions) {
    this.#options = options;
  }

  /** @internal */
  get servers(): Stack {
    return started(this.#servers);
  }

  /** Creates an object or, if it exists, merges the draft into it. The namespace defaults to `default`. */
  apply<Body>(controller: { name: string; kind: Kind<Body> }, draft: Draft<NoInfer<Body>>): Promise<Managed<Body>>;
  apply<Body>(kind: Kind<Body>, draft: Draft<NoInfer<Body>>): Promise<Handle<Body>>;
  async apply<Body>(what: Kind<Body> | { name: string; kind: Kind<Body> }, draft: Draft<Body>): Promise<Handle<Body>> {
    const { api } = this.servers.kubernetes;
    const kind = 'name' in what ? what.kind : what;
    const ref = placed(kind, draft.metadata);
    await api.create(kind, { ...draft, metadata: { ...draft.metadata, ...ref } }).catch((error: unknown) => {
      if (hasStatus(error, 409)) return api.patch(kind, ref, draft);
      throw error;
    });
    return 'name' in what ? new Managed(this.servers, what.name, kind, ref) : this.handle(kind, ref);
  }

  /** For an object that need not exist yet, such as a child that the controller will create. */
  handle<Body>(kind: Kind<Body>, ref: Ref): Handle<Body> {
    return new Handle(this.servers, kind, placed(kind, ref));
  }

  /** Gives its output, and throws if it fails. */
  kubectl(args: readonly string[], input?: string): Promise<string> {
    return this.servers.kubernetes.kubectl(args, input);
  }

  /** Runs one of the program's commands, such as `['plan', 'widget/a']`. Gives its output, and throws if it fails. */
  async command(args: readonly string[]): Promise<string> {
    const env = this.#program?.spec.env ?? this.#baseEnvironment();
    const words = [pathOf(this.#options.program), ...args];
    return (await promisify(execFile)(process.execPath, words, { env, maxBuffer: Infinity })).stdout;
  }

  /** The URL to give the program in place of a simulated system's, so that a sweep sees its writes there too. */
  tap(url: string, { isWrite }: Pick<TapOptions, 'isWrite'> = {}): Promise<string> {
    return this.#tap(url, { isWrite });
  }

  /** Ends the program as `kill -9` does, and starts it again. */
  async restart(): Promise<void> {
    await started(this.#program).stop(0);
    await started(this.#program).start();
  }

  /** What the program has logged. */
  logs(): string {
    return started(this.#program).log();
  }

  /** @internal */
  async start(): Promise<void> {
    const { program, args = [], env, crds = [] } = this.#options;
    const site = (this.#site = new Site(mkdtempSync(path.join(tmpdir(), 'steward-stack-')), new Ports()));
    const own = parseYaml(await this.command(['crds']), { file: 'the CRDs', line: 1 }).map(
      ({ value }) => value as object,
    );
    this.#servers = await Stack.start(site, [...own, ...crds]);

    const bundle = site.path('workflows.js');
    await this.command(['prebuild', bundle]);
    const { daemon } = await this.servers.steward({
      command: [process.execPath, pathOf(program), 'run', ...args],
      env: {
        ...this.#baseEnvironment(),
        KUBECONFIG: await this.#tappedKubeconfig(),
        STEWARD_WORKFLOW_BUNDLE: bundle,
        ...(typeof env === 'function' ? await env() : env),
      },
    });
    this.#program = daemon;
    await daemon.start();
  }

  /** @internal */
  async stop(): Promise<void> {
    await this.#program?.stop(0);
    for (const tap of this.#taps) tap.close();
    await this.#servers?.stop();
    if (!this.#site) return;
    if (process.env.KEEP_TEST_FILES) process.stderr.write(`The stack's files are in ${this.#site.dir}\n`);
    else rmSync(this.#site.dir, { recursive: true, force: true, maxRetries: 3 });
  }

  #baseEnvironment(): Variables {
    const site = started(this.#site);
    return { ...site.env, NODE_COMPILE_CACHE: site.path('compiled') };
  }

  async #tap(url: string, options: Omit<TapOptions, 'onWrite'>): Promise<string> {
    const tap = await startTap(url, { ...options, onWrite: (write) => this.onWrite?.(write) ?? write.pass() });
    this.#taps.push(tap);
    return tap.url;
  }

  async #tappedKubeconfig(): Promise<string> {
    const { site, kubernetes } = this.servers;
    const { server } = kubernetes.api.connection;
    const tls = {
      key: readFileSync(site.path('pki/apiserver.key')),
      cert: readFileSync(site.path('pki/apiserver.crt')),
    };
    const config = readFileSync(kubernetes.stewardKubeconfig, 'utf8').replace(server, await this.#tap(server, { tls }));
    const file = site.path('pki/tapped.kubeconfig');
    writeFileSync(file, config, { mode: 0o600 });
    return file;
  }
}

function placed({ scope }: Kind, { namespace = 'default', name }: Ref): Ref {
  return scope === 'Namespaced' ? { namespace, name } : { name };
}

function started<T>(part: T | undefined): T {
  if (part) return part;
  throw new Error('the stack has not started: use it in a test, or in a hook that comes after useStack');
}
