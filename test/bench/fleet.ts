/** Objects of one kind for one contender. A watch tells when each one's status has caught up with its spec. */
import { KeptnWorkload } from '../../controllers/keptn/kinds.ts';
import { Reflector } from '../../workers/dispatcher/reflector.ts';
import { kindOf } from '../support/bundles.ts';
import { REFERENCE } from '../support/keptn.ts';
import { CONTENDER } from './rig.ts';

const PATIENCE = 20 * 60_000;

export const WORKLOADS = {
  kind: KeptnWorkload,
  spec: (version) => ({ app: 'shop', version: `${version}`, resourceReference: REFERENCE }),
  shows: ({ status }, version) => status?.currentVersion === `${version}`,
};

/** As with a workload, each new spec calls for a new child and a status. */
export const DEPLOYMENTS = {
  kind: {
    ...kindOf('apps', 'Deployment', 'deployments'),
    schema: (z) => z.object({ status: z.object({ observedGeneration: z.number().optional() }).optional() }),
  },
  spec: (version, name) => ({
    replicas: 0,
    selector: { matchLabels: { name } },
    template: { metadata: { labels: { name } }, spec: { containers: [{ name: 'app', image: `app:${version}` }] } },
  }),
  shows: ({ metadata, status }, version) => metadata.generation >= version && status?.observedGeneration >= version,
};

export class Fleet {
  #waiting = new Map();
  #versions = new Map();
  #created = 0;
  #stop = new AbortController();

  /** @param shape The kind, its spec at each version from 1, and whether an object shows that version. */
  constructor(rig, contender, shape) {
    Object.assign(this, { rig, contender, shape });
  }

  static async open(rig, contender, shape = WORKLOADS) {
    const fleet = new Fleet(rig, contender, shape);
    if (shape.kind.scope === 'Namespaced') fleet.namespace = await rig.namespace();
    await fleet.#watch();
    return fleet;
  }

  get names() {
    return [...this.#versions.keys()];
  }

  /** Creates more, 16 at a time. Resolves when all exist, with a promise for each that it has been handled. */
  async add(count) {
    const names = Array.from({ length: count }, () => `${this.contender}-${this.#created++}x`);
    const handled = names.map((name) => this.expect(name));
    const queue = names.values();
    const create = async () => {
      for (const name of queue) {
        const metadata = {
          namespace: this.namespace,
          name,
          labels: { [CONTENDER]: this.contender, ...this.shape.labels?.(name) },
        };
        await this.rig.api.create(this.shape.kind, { metadata, spec: this.shape.spec(1, name) });
      }
    };
    await Promise.all(Array.from({ length: 16 }, create));
    return handled;
  }

  async grow(count) {
    await Promise.all(await this.add(count));
  }

  /** Resolves when the status shows the edit. */
  async edit(name) {
    const handled = this.expect(name);
    const spec = this.shape.spec(this.#versions.get(name), name);
    await this.rig.api.patch(this.shape.kind, { namespace: this.namespace, name }, { spec });
    await handled;
  }

  async remove(name) {
    for (const map of [this.#versions, this.#waiting]) map.delete(name);
    await this.rig.handle(this.shape.kind, { namespace: this.namespace, name }).delete();
  }

  /** Resolves when it shows its next version. */
  expect(name) {
    this.#versions.set(name, (this.#versions.get(name) ?? 0) + 1);
    const { promise, resolve, reject } = Promise.withResolvers();
    const timer = setTimeout(() => reject(new Error(`${name} was never handled`)), PATIENCE).unref();
    this.#waiting.set(name, () => (clearTimeout(timer), resolve()));
    return promise;
  }

  close() {
    this.#stop.abort();
  }

  #watch() {
    const put = ({ object }) => {
      const { name } = object.metadata;
      if (this.shape.shows(object, this.#versions.get(name))) this.#waiting.get(name)?.();
    };
    const store = { put, remove() {}, keys: () => [] };
    const source = { kind: this.shape.kind, labelSelector: `${CONTENDER}=${this.contender}`, store };
    const check = { pass() {}, fail: (problem) => this.#stop.signal.aborted || console.error(problem) };
    const context = { api: this.rig.api, check, log: console, signal: this.#stop.signal, relistInterval: PATIENCE };
    return new Promise((onListed) => void new Reflector(source, { ...context, onListed }).run());
  }
}

/** Gives a contender its fleet, and clears both away afterwards. */
export async function contest(rig, name, starting, action, shape = name === 'go' ? DEPLOYMENTS : WORKLOADS) {
  const [contender, fleet] = [await starting, await Fleet.open(rig, name, shape)];
  try {
    return await action(fleet, contender);
  } finally {
    fleet.close();
    await contender.kill();
  }
}
