/** The same watches, revisions, passes and API calls as Steward's, behind a queue in memory. It keeps no record. */
import { steward } from '../../../controllers/index.ts';
import { kindKey } from '../../../resources/kind.ts';
import { refOf } from '../../../resources/object.ts';
import { configure } from '../../../workers/config/configure.ts';
import { readEnvironment } from '../../../workers/config/environment.ts';
import { readSettings } from '../../../workers/config/settings.ts';
import { RevisionStore } from '../../../workers/dispatcher/revision-store.ts';
import { createHost } from '../../../workers/runtime/host.ts';
import { servicesIn } from '../../../workers/runtime/role-services.ts';
import { temporaryMemory } from '../../../workflows/lifecycle/durable-context.ts';
import { ReadSet } from '../../../workflows/lifecycle/read-set.ts';
import { runReconcile } from '../../../workflows/lifecycle/reconcile.ts';

/** By `<service>.<step>`. */
const activities = new Map();
const { signal: never } = new AbortController();
const call = { signal: never, writeSignal: never, checkDeadline() {}, checkpoint() {} };
/** A pass calls its activities directly. */
const runtime = {
  schedule: ({ type, input }) => activities.get(type)(input, call),
  program: () => 'steward',
  now: () => Date.now(),
  runId: () => '',
  enclosure: () => undefined,
  log: (level, message) => console[level](message),
};

/** @param through Wraps the function that runs a key's pass. */
export async function runInformer(name, selector, concurrency, through = (work) => work) {
  const env = readEnvironment(process.env);
  const configuration = configure(steward, { controllers: [name], selector }, env);
  const host = createHost(steward, configuration, readSettings(env), new AbortController().signal);
  for (const { service, configured } of configuration.roles.flatMap((role) => servicesIn(role, host))) {
    const steps = Object.entries(await configured.create(host));
    for (const [step, activity] of steps) activities.set(`${service.name}.${step}`, activity);
  }

  const controller = steward.controllers.find((one) => one.name === name);
  const handled = new Map();
  const run = await through(async (key) => void handled.set(key, await pass(controller, key, revisions.observe(key))));
  const queue = new Queue(concurrency, async (key) => {
    const observed = revisions.observe(key);
    if (observed && observed.revision !== handled.get(key)) await run(key);
  });
  const revisions = new RevisionStore(controller, host.configs.get(name), (key) => queue.add(key));

  const { log, signal } = host;
  const options = { controller: name, owner: 'informer', signal };
  const listed = (source) => new Promise((onListed) => void host.watch(source, { ...options, onListed }));
  await Promise.all(revisions.sources(host.scope).map(listed));
  log.info('listed');
}

/** Gives the revision that it handled. */
async function pass(controller, key, { followed, revision }) {
  const opening = { controller: controller.name, kind: kindKey(controller.kind), ref: refOf(key), ahead: followed };
  const initial = await runtime.schedule({ type: 'cluster.open', input: opening });
  const { setup: config, reading, readAt } = initial;
  const readSet = new ReadSet(controller, config, reading, readAt);
  await runReconcile({
    controller,
    config,
    readSet,
    initial,
    forced: false,
    memory: temporaryMemory(),
    steps: { runtime },
  });
  return readSet.close(revision).revision;
}

/** As client-go's: a key is queued once, is never worked on twice at a time, and comes back if its work fails. */
class Queue {
  #queued = new Set();
  #busy = new Set();

  constructor(concurrency, work) {
    Object.assign(this, { concurrency, work });
  }

  add(key) {
    this.#queued.add(key);
    this.#pump();
  }

  #pump() {
    for (const key of this.#queued) {
      if (this.#busy.size >= this.concurrency) return;
      if (!this.#busy.has(key)) void this.#take(key);
    }
  }

  async #take(key) {
    this.#queued.delete(key);
    this.#busy.add(key);
    await this.work(key).catch((error) => {
      console.error(error);
      setTimeout(() => this.add(key), 250);
    });
    this.#busy.delete(key);
    this.#pump();
  }
}
