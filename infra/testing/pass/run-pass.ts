/** Sets up the cluster for each pass of a test, and reports what the pass did. */
import type { RawObject } from '../../../activities/kubernetes/client.ts';
import { CoreEvent, kindOf } from '../../../activities/kubernetes/kinds.ts';
import type { ControllerConfig } from '../../../resources/controller-config.ts';
import { kindKey, type Kind } from '../../../resources/kind.ts';
import { APPROVE, displayName, type Ref, type Resource } from '../../../resources/object.ts';
import { readEnvironment } from '../../../workers/config/environment.ts';
import { kindsOf, type Controller } from '../../../workflows/api/controller.ts';
import type { State } from '../../../workflows/lifecycle/protocol.ts';
import type { RecordedEvent } from '../handles.ts';
import { Clock } from './clock.ts';
import { defaulterFor } from './defaults.ts';
import { implementationsOf, type Fakes } from './implementations.ts';
import { takePass } from './lifecycle.ts';
import { MemoryCluster } from './memory-cluster.ts';
import { NodeRuntime } from './node-runtime.ts';
import type { NextPassOptions, PassReport, RunPassOptions, TestManifest, TestObject } from './types.ts';
import { viaJson } from './via-json.ts';

/** What one pass starts from, and leaves for the next. */
interface World {
  controller: Controller;
  ref: Ref;
  config: ControllerConfig;
  clock: Clock;
  cluster: MemoryCluster;
  state: State;
  services: RunPassOptions['services'];
}

/**
 * Runs one pass of a controller over an object, in this process and on a cluster that is in memory. The pass is the one
 * that a workflow runs, with its finalizer, durable steps, status and conditions. If the controller throws, that is an
 * outcome. `runPass` itself throws only for a mistake in the test, such as a step that `services` lacks.
 */
export async function runPass<Body, Settings, Uses>(
  controller: Controller<Body, Settings, Uses>,
  object: NoInfer<TestObject<Body>>,
  options?: NoInfer<RunPassOptions<Settings, Uses>>,
): Promise<PassReport<Body, Uses>>;
export async function runPass(
  controller: Controller,
  object: TestObject<unknown>,
  options: RunPassOptions = {},
): Promise<PassReport> {
  if (typeof controller?.reconcile !== 'function') {
    throw new TypeError('the first argument of runPass must be a controller that defineController has returned');
  }
  assertNamed(object, 'the object of runPass');
  const now = Number(options.now ?? Date.now());
  if (!Number.isFinite(now)) throw new TypeError('"now" of runPass must be a valid Date, or epoch milliseconds');
  if (options.settings !== undefined && options.env) throw new TypeError('give runPass "settings" or "env", not both');

  const settings = options.settings ?? controller.settings?.(readEnvironment(options.env ?? {}));
  const ref = locate(controller.kind, object.metadata, controller.namespace?.(settings));
  const clock = new Clock(now);
  const cluster = new MemoryCluster(defaulterFor(controller), () => clock.now);
  // Without a finalizer, an object that is being deleted would be gone already.
  const finalizers =
    object.metadata.deletionTimestamp && controller.finalizer ? [controller.finalizer.name] : undefined;
  const metadata = { finalizers, ...object.metadata, ...ref };
  cluster.put(controller.kind, { ...object, metadata });

  const state: State = { phase: 'Reconciling', passes: 0, failures: 0 };
  return run({ controller, ref, config: { settings, missing: [] }, clock, cluster, state, services: {} }, options);
}

async function runNext(previous: World, options: NextPassOptions = {}): Promise<PassReport> {
  const { controller, ref, state } = previous;
  const { after = 0, approve, patch, deleteObjects = [] } = options;
  if (!Number.isFinite(after) || after < 0) throw new TypeError('"after" of next must be a number of milliseconds');
  const clock = new Clock(previous.clock.now + after);
  const cluster = new MemoryCluster(defaulterFor(controller), () => clock.now, previous.cluster);
  const world = { ...previous, clock, cluster };

  function assertExists(verb: string, kind: Kind, where: Ref): void {
    if (!cluster.find(kind, where))
      throw new Error(`next cannot ${verb} ${displayName(kind, where)}, which does not exist`);
  }
  function edit(fields: { metadata?: object | null }): void {
    assertExists('change', controller.kind, ref);
    cluster.put(controller.kind, { ...fields, metadata: { ...fields.metadata, ...ref } });
  }

  if (approve) {
    if (!state.approval) throw new Error('next cannot approve, because the previous pass waits for no approval');
    edit({ metadata: { annotations: { [APPROVE]: [...state.approval.granted, state.approval.id].join() } } });
  }
  if (patch) edit(patch);
  const deleted = deleteObjects.map((manifest) => identify(world, manifest));
  for (const [kind, where] of options.delete ? [...deleted, [controller.kind, ref] as const] : deleted) {
    assertExists('delete', kind, where);
    await cluster.delete(kind, where);
  }
  return run(world, options);
}

async function run(
  world: World,
  { objects = [], services = world.services, forced, holdChanges = false }: NextPassOptions,
): Promise<PassReport> {
  const { controller, ref, cluster, clock } = world;
  for (const manifest of objects) {
    const [kind, where] = identify(world, manifest);
    cluster.put(kind, { ...manifest, metadata: { ...manifest.metadata, ...where } });
  }
  const fakes = (typeof services === 'function' ? services(cluster) : services) as Fakes;
  const runtime = new NodeRuntime(implementationsOf({ ...world, fakes, holdChanges }), clock);
  const before = { ...world.state, forced: forced ?? world.state.forced };
  const { outcome, error, state } = await takePass(controller, ref, before, runtime);

  function get<Body>(kind: Kind<Body>, where: string | Ref): Resource<Body> | undefined {
    const found = cluster.find(kind, locate(kind, typeof where === 'string' ? { name: where } : where, ref.namespace));
    return found && asShown(found);
  }
  const list = <Body>(kind: Kind<Body>) => cluster.select(kind).map((one) => asShown<Body>(one));
  return {
    outcome: viaJson(outcome),
    error,
    object: get(controller.kind, ref),
    steps: runtime.steps,
    writes: runtime.writes,
    log: runtime.log,
    events: list(CoreEvent as Kind<RecordedEvent>).sort(
      (a, b) => Number(a.metadata.resourceVersion) - Number(b.metadata.resourceVersion),
    ),
    requeueAfter: state.nextPassAt === undefined ? undefined : Date.parse(state.nextPassAt) - clock.now,
    get,
    list,
    next: (options) => runNext({ ...world, state, services }, options),
  };
}

/** A kind that the controller does not declare, which only an activity can read, counts as namespaced. */
function identify({ controller, ref }: World, manifest: TestManifest): [Kind, Ref] {
  assertNamed(manifest, 'each of the other objects');
  if (typeof manifest.apiVersion !== 'string' || typeof manifest.kind !== 'string') {
    throw new TypeError(
      `the object ${manifest.metadata.name} needs an apiVersion and a kind as text, as in a YAML file`,
    );
  }
  const given = kindOf(manifest.apiVersion, { kind: manifest.kind, name: manifest.kind, namespaced: true });
  const declared = kindsOf(controller);
  const kind = declared.find((one) => kindKey(one) === kindKey(given)) ?? given;
  return [kind, locate(kind, manifest.metadata, ref.namespace)];
}

function locate({ scope }: Kind, { name, namespace }: Ref, fallback = 'default'): Ref {
  return { name, namespace: scope === 'Namespaced' ? (namespace ?? fallback) : undefined };
}

function assertNamed(object: { metadata?: Partial<Ref> } | undefined, what: string): void {
  if (!object?.metadata?.name) throw new TypeError(`${what} needs a metadata.name`);
}

/** Leaves out `managedFields`, as kubectl does. */
function asShown<Body>(object: RawObject): Resource<Body> {
  return viaJson({
    ...object,
    metadata: { ...object.metadata, managedFields: undefined },
  }) as Resource as Resource<Body>;
}
