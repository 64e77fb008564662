/** Everything that a controller's author has to provide. The lifecycle and the dispatcher do the rest. */
import { announce } from '../../resources/definitions.ts';
import type { Environment } from '../../resources/environment.ts';
import type { HealthStyle } from '../../resources/health.ts';
import { isRecord } from '../../resources/json.ts';
import type { Kind } from '../../resources/kind.ts';
import type { Resource } from '../../resources/object.ts';
import type { Cluster, StatusOf } from '../lifecycle/cluster.ts';
import type { DurableSteps } from './durable.ts';
import type { Outcome } from './outcome.ts';
import type { Client, Service } from './service.ts';

/** Says which objects to manage, which changes start a pass, and what a pass does. */
export interface Controller<Body = unknown, Settings = unknown, Uses = unknown> {
  /** The controller's name. It is also the workflow type, and the first part of each workflow ID. */
  name: string;
  /** The kind to manage. Each of its objects gets one workflow. */
  kind: Kind<Body>;
  /** @internal The controller is off unless it is named in `--controllers`, or in the chart's `controllers`. */
  optIn?: boolean;

  /**
   * Reads `pass.settings` at start-up. Include no secrets: they enter histories. A change gives every object a pass.
   */
  settings?(env: Environment): Settings;

  /** Limits the controller to one namespace. Default: all namespaces. */
  namespace?(settings: Settings): string | undefined;
  /** Returns whether to manage the object. Default: true. A malformed object arrives with only its metadata. */
  selects?(object: Resource<Partial<Body>>, settings: Settings): boolean;

  /**
   * Returns a JSON value whose changes start a pass. The spec, deletion, and the kind's labels and annotations always
   * do. By default the status does not.
   */
  cares?(object: Resource<Body>): unknown;
  /** Related objects whose changes start a pass. */
  follows?: readonly Follow<NoInfer<Body>, NoInfer<Settings>>[];
  /**
   * The kinds of the object's children, like `Owns` in controller-runtime. Any change of an object whose controlling
   * owner is the managed object starts a pass. The permissions to watch, read, write and delete them are implied.
   */
  owns?: readonly Kind[];
  /**
   * Milliseconds between passes when nothing changes. Blocked and failing objects are retried at least as often, unless
   * an error asks for a longer delay. Default: no polling.
   */
  poll?(object: Resource<Body>, settings: Settings): number | undefined;

  /**
   * Makes the lifecycle show each object's health on the object, where GitOps tools look for it. Default: false.
   *
   * - `true` keeps the conditions `Ready`, `Stalled` and `Reconciling`, and makes room for them in the kind's CRD.
   * - `'abnormal'` does the same without `Ready`, for a kind whose own conditions say when it is ready.
   * - `'annotation'` keeps the annotation `kube-steward.io/status`, for a kind whose status is not yours to write.
   */
  conditions?: HealthStyle | false;

  /**
   * Says whether a pass calls `permit`, which decides whether the controller needs the permissions for change policies.
   * If it is false, a policy that names the controller is refused. By default, `manifests` grants the permissions if
   * the kind has a `crd`, and `doctor` does not ask for them.
   */
  permits?: boolean;
  /** @internal Returns whether the object's runs may be ten times as long as usual. Default: false. */
  keepsLongRuns?(object: Resource<Body>): boolean;

  /** Other kinds that a pass reads or writes. Using an undeclared kind blocks the pass. */
  kinds?: readonly Kind[];
  /** The services that a pass calls. With `{ dns: service }`, a pass calls `pass.dns.<step>(input)`. */
  uses?: Uses & Record<string, Service>;

  /** Runs one pass. This is workflow code, so it must use `pass` for all I/O and for the time. */
  reconcile(object: Resource<Body>, pass: Pass<Settings, Uses>): Promise<OutcomeFor<Body>>;

  /**
   * What a person should do about each reason that a pass may block or wait with, in a sentence or two of plain text.
   * The Temporal UI and `describe` show it below the message. Default: general advice for the phase.
   */
  advice?: Readonly<Record<string, string>>;

  /** Steward adds this finalizer before the first `reconcile`, and removes it once `cleanup` has converged. */
  finalizer?: {
    name: string;
    /** @internal More finalizers, which come and go together with `name`. Any one of them makes `cleanup` run. */
    others?: readonly string[];
    cleanup(object: Resource<Body>, pass: Pass<Settings, Uses>): Promise<OutcomeFor<Body>>;
  };
}

/** An outcome whose status fits the kind's schema. */
type OutcomeFor<Body> = Outcome<NoInfer<unknown extends Body ? unknown : DeepReadonly<StatusOf<Body>>>>;

/** `converged` and its like infer a status as `as const` would, so that a string keeps its literal type. */
type DeepReadonly<T> = { readonly [Key in keyof T]: DeepReadonly<T[Key]> };

/** What `reconcile` and `cleanup` work with. It also has a client for each service in the controller's `uses`. */
export type Pass<Settings = unknown, Uses = unknown> = {
  /** Reads and writes Kubernetes objects. */
  cluster: Cluster;
  settings: Settings;
  /** True if this pass was forced, as by `steward reconcile`. Do now whatever would wait for the next poll. */
  forced: boolean;
  /** @internal When the next retry is due, if only a provider's `wake` has started this pass during the backoff. */
  retryDueAt?: number | undefined;
  /**
   * The time in epoch milliseconds: when the object was read, or when the last sleep or outside call ended. Unlike
   * `Date.now()`, it is the same in a replay.
   */
  now: number;
  /** A durable sleep. If something that the pass has read changes meanwhile, later writes may start a new pass. */
  sleep(this: void, milliseconds: number, label: string): Promise<void>;
} & { [Name in keyof Uses]: Client<Uses[Name]> } & DurableSteps;

/** Describes related objects whose changes start a pass. Use `follow` to make one. */
export interface Follow<Body = unknown, Settings = unknown, Related = unknown> {
  /** The kind of the related objects. */
  kind: Kind<Related>;
  /** Finds the related objects by the value of this label. Default: by name. */
  label?: string;
  /** Their namespace. Default: the managed object's namespace, or all namespaces if it is cluster-scoped. */
  namespace?(settings: Settings): string;
  /** @internal Finds the related objects by the UID of their controlling owner. */
  byOwner?: true;
  /** @internal Finds every object of the kind, under the name `EVERY_OBJECT`. */
  all?: true;
  /** Returns the related object's name or the label's value, or a list of them. Undefined means nothing to follow. */
  where(object: Resource<Body>): string | readonly string[] | undefined;
  /** Returns a JSON value whose changes start a pass. The creation and deletion of a related object always do. */
  cares(related: Resource<Related>): unknown;
}

/** Makes an entry for a controller's `follows`, like `Watches` in controller-runtime. */
export function follow<Related, Body, Settings = unknown>(
  kind: Kind<Related>,
  how: Omit<Follow<Body, Settings, Related>, 'kind'>,
): Follow<Body, Settings, Related> {
  return { kind, ...how };
}

/** @internal No object can have this name. */
export const EVERY_OBJECT = '*';

/** @internal Makes an entry for `follows` by which every object of a cluster-scoped kind concerns every managed object. */
export function followAll<Related>(
  kind: Kind<Related>,
  cares: (related: Resource<Related>) => unknown,
): Follow<unknown, unknown, Related> {
  return { kind, all: true, where: () => EVERY_OBJECT, cares };
}

/** Declares a controller and infers its types. Export the result from the program's `controllers` file. */
export function defineController<Body, Settings = undefined, Uses = unknown>(
  controller: Controller<Body, Settings, Uses>,
): Controller<Body, Settings, Uses> {
  announce({ controller });
  return controller;
}

/** Returns the controllers among the exports of these files. */
export function controllersIn(files: readonly object[]): Controller[] {
  const isController = (value: unknown): value is Controller =>
    isRecord(value) && 'kind' in value && 'reconcile' in value;
  return [...new Set(files.flatMap(Object.values).filter(isController))];
}

const followsByController = new WeakMap<Controller, readonly Follow[]>();

/** Returns the controller's `follows`, and then one entry for each kind that it owns. The entries keep their identity. */
export function followsOf(controller: Controller): readonly Follow[] {
  const { follows = [], owns = [] } = controller;
  const all = followsByController.get(controller) ?? [...follows, ...owns.map(followChildren)];
  followsByController.set(controller, all);
  return all;
}

/** A child can drift in a field that its kind does not read, such as a Secret's data, so every change counts. */
function followChildren(kind: Kind): Follow {
  return {
    kind,
    byOwner: true,
    where: ({ metadata }) => [metadata.uid],
    cares: ({ metadata }) => metadata.resourceVersion,
  };
}

export function kindsOf(controller: Controller): Kind[] {
  return [controller.kind, ...followsOf(controller).map(({ kind }) => kind), ...(controller.kinds ?? [])];
}

export function servicesOf({ uses }: Controller): Service[] {
  return Object.values(uses ?? {});
}

/** What the dispatcher watches for a controller: first its own kind, and then each kind that it follows or owns. */
export function watchesOf(controller: Controller, settings: unknown) {
  const own = controller.namespace?.(settings);
  const watched: Pick<Follow, 'kind' | 'label' | 'namespace'>[] = [{ kind: controller.kind }, ...followsOf(controller)];
  return watched.map((watch) => ({
    kind: watch.kind,
    labelSelector: watch.label,
    namespace: watch.kind.scope === 'Namespaced' ? (watch.namespace?.(settings) ?? own) : undefined,
  }));
}
