import { readFileSync } from 'node:fs';
import path from 'node:path';
import { steward } from '../../controllers/index.ts';
import { Stack } from '../../infra/sandbox/stack/index.ts';
import { crdsOf } from '../../workers/program/crds.ts';
import { eventually } from './eventually.ts';
import { Handle, Managed } from './managed.ts';
import { bundleOf, FAST_START, ROOT, scratchFolder } from './program.ts';
import { workspaceIn } from './workspace.ts';

/**
 * A real stack for the tests of one file. `STOCK_TEMPORAL=1` gives every one a Temporal with stock limits, and
 * `OLDEST_KUBERNETES=1` the oldest Kubernetes that Steward supports.
 */
export function useWorld({ crds, temporal, kubernetes } = {}) {
  const world = new World();
  beforeAll(() => world.start(path.basename(expect.getState().testPath, '.test.ts'), crds, temporal, kubernetes));
  afterAll(() => world.stop());
  return world;
}

export class World {
  #stewards = [];
  #namespaces = 0;

  async start(name, crds = crdsOf(steward.controllers), temporal = 'tuned', kubernetes = 'current') {
    const profile = process.env.STOCK_TEMPORAL ? 'stock' : temporal;
    const release = process.env.OLDEST_KUBERNETES ? 'oldest' : kubernetes;
    this.stack = await Stack.start(workspaceIn(scratchFolder(name)), crds, undefined, profile, release);
  }

  async stop() {
    await this.stack?.kill();
  }

  get api() {
    return this.stack.kubernetes.api;
  }

  kubectl(args, input) {
    return this.stack.kubernetes.kubectl(args, input && JSON.stringify(input));
  }

  temporal(action) {
    return this.stack.temporal.client.call(action);
  }

  async namespace(name = `test-${++this.#namespaces}`) {
    await this.api.connection.json({ method: 'POST', path: '/api/v1/namespaces', body: { metadata: { name } } });
    return name;
  }

  handle(kind, ref) {
    return new Handle(this, kind, ref);
  }

  managed(controller, kind, ref) {
    return new Managed(this, controller, kind, ref);
  }

  /** Creates an object that no controller manages. */
  async add(kind, draft) {
    await this.api.create(kind, draft);
    return this.handle(kind, draft.metadata);
  }

  async create(controller, kind, draft) {
    await this.api.create(kind, draft);
    return this.managed(controller, kind, draft.metadata);
  }

  /** All of Steward's writes, from the API server's audit log. */
  writes() {
    return jsonLines(readFileSync(this.stack.kubernetes.auditLog, 'utf8'));
  }

  /** `steward run`, as a process of its own. */
  async startSteward({ main = 'cli/main.ts', workflows, args = [], nodeFlags = [], env, wait = true } = {}) {
    const { daemon, url } = await this.stack.steward({
      name: `steward-${this.#stewards.length + 1}-${crypto.randomUUID().slice(0, 4)}`,
      command: [process.execPath, ...nodeFlags, path.resolve(ROOT, main), 'run', ...args],
      env: { ...FAST_START, STEWARD_WORKFLOW_BUNDLE: await bundleOf(workflows), ...env },
    });
    const started = new Steward(daemon, url);
    this.#stewards.push(started);
    if (wait) await daemon.start();
    else daemon.spawn();
    return started;
  }

  async killStewards() {
    await Promise.all(this.#stewards.map((one) => one.kill()));
  }
}

class Steward {
  constructor(daemon, url) {
    Object.assign(this, { daemon, url });
  }

  start() {
    return this.daemon.start();
  }

  /** SIGTERM. Gives the exit code. */
  stop() {
    return this.daemon.stop();
  }

  /** SIGKILL. */
  kill() {
    return this.daemon.stop(0);
  }

  logs() {
    return jsonLines(this.daemon.log());
  }

  async fetch(route) {
    const response = await fetch(this.url + route);
    return { status: response.status, text: await response.text() };
  }

  /** The sum over the series of a metric whose labels contain this text. */
  async metric(name, label = '') {
    const lines = (await this.fetch('/metrics')).text.split('\n');
    const series = lines.filter((line) => line.startsWith(`${name}{`) && line.includes(label));
    return series.reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
  }

  /** Waits for the first comparison of each of these controllers. */
  async hasCompared(...controllers) {
    for (const name of controllers)
      await eventually(async () => expect(await this.metric('steward_comparisons_total', `"${name}"`)).not.toBe(0));
  }

  /** Waits for a comparison that starts after this call. */
  async compares(controller) {
    const count = () => this.metric('steward_comparisons_total', `"${controller}"`);
    const before = await count();
    await eventually(async () => expect(await count()).toBeGreaterThan(before + 1));
  }
}

function jsonLines(text) {
  return text.split('\n').flatMap((line) => (line ? JSON.parse(line) : []));
}
