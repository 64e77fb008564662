/** The whole contract of a controller's author. The lifecycle and the dispatcher do the rest. */
import type { Environment } from '../../resources/environment.ts';
import { isRecord } from '../../resources/json.ts';
import type { Kind } from '../../resources/kind.ts';
import type { Resource } from '../../resources/object.ts';
import type { Cluster } from '../lifecycle/cluster.ts';
import type { Outcome } from './outcome.ts';
import type { Client, Service } from './service.ts';

export interface Controller<Body = unknown, Settings = unknown, Uses = unknown> {
  /** Also the workflow type, and the first part of each workflow ID. */
  name: string;
  kind: Kind<Body>;

  /** They enter histories, so no secrets. A change in them gives every object a pass. */
  settings?(env: Environment): Settings;

  /** The only namespace whose objects count. Default: all. */
  namespace?(settings: Settings): string | undefined;
  /** Others get no workflow. A malformed object is shown with its metadata alone. */
  selects?(object: Resource<Partial<Body>>, settings: Settings): boolean;

  /** What starts a pass by changing, beside the spec, deletion, and the labels and annotations that the kind names. */
  cares?(object: Resource<Body>): unknown;
  /** Related objects whose changes start a pass. */
  follows?: readonly Follow<NoInfer<Body>, NoInfer<Settings>>[];
  /** Milliseconds between passes when nothing changes. Blocked and failing objects are tried at least as often. */
  poll?(object: Resource<Body>, settings: Settings): number | undefined;

  /** Kinds that are read or written, but neither managed nor followed. */
  kinds?: readonly Kind[];
  /** The services that a pass calls, under the names by which it finds them. */
  uses?: Uses & Record<string, Service>;

  /** One pass. It runs in a workflow: no I/O and no clock but through `pass`. */
  reconcile(object: Resource<Body>, pass: Pass<Settings, Uses>): Promise<Outcome>;

  /** Goes on before the first pass, and comes off once `cleanup` has converged. */
  finalizer?: {
    name: string;
    cleanup(object: Resource<Body>, pass: Pass<Settings, Uses>): Promise<Outcome>;
  };
}

export type Pass<Settings = unknown, Uses = unknown> = {
  cluster: Cluster;
  settings: Settings;
  /** A person asked for this pass: do now whatever would wait for the next poll. */
  forced: boolean;
  /**
   * The time in epoch milliseconds: when the object was read, or when the last sleep or outside call ended. Unlike
   * `Date.now()`, it is the same in a replay.
   */
  now: number;
  /** A durable sleep. Read the object again afterwards, or the pass's next write is refused as stale. */
  sleep(this: void, milliseconds: number, label: string): Promise<void>;
} & { [Name in keyof Uses]: Client<Uses[Name]> };

export interface Follow<Body = unknown, Settings = unknown, Related = unknown> {
  kind: Kind<Related>;
  /** Find them by this label, not by name. */
  label?: string;
  /** Where they live. Default: in the object's own namespace, or in any if the object is cluster-scoped. */
  namespace?(settings: Settings): string;
  /** The name, or the label's value. Undefined while the object follows nothing. */
  where(object: Resource<Body>): string | undefined;
  /** What starts a pass by changing, beside creation and deletion. */
  cares(related: Resource<Related>): unknown;
}

export function follow<Related, Body, Settings = unknown>(
  kind: Kind<Related>,
  how: Omit<Follow<Body, Settings, Related>, 'kind'>,
): Follow<Body, Settings, Related> {
  return { kind, ...how };
}

export function defineController<Body, Settings = undefined, Uses = unknown>(
  controller: Controller<Body, Settings, Uses>,
): Controller<Body, Settings, Uses> {
  return controller;
}

/** The controllers among the exports of some files. */
export function controllersIn(files: readonly object[]): Controller[] {
  const isController = (value: unknown): value is Controller =>
    isRecord(value) && 'kind' in value && 'reconcile' in value;
  return [...new Set(files.flatMap(Object.values).filter(isController))];
}

export function kindsOf({ kind, follows = [], kinds = [] }: Controller): Kind[] {
  return [kind, ...follows.map((related) => related.kind), ...kinds];
}

export function servicesOf({ uses }: Controller): Service[] {
  return Object.values(uses ?? {});
}

/** What the dispatcher watches for a controller: first its own kind, and then each kind that it follows. */
export function watchesOf(controller: Controller, settings: unknown) {
  const own = controller.namespace?.(settings);
  const watched: Pick<Follow, 'kind' | 'label' | 'namespace'>[] = [
    { kind: controller.kind },
    ...(controller.follows ?? []),
  ];
  return watched.map((watch) => ({
    kind: watch.kind,
    labelSelector: watch.label,
    namespace: watch.kind.scope === 'Namespaced' ? (watch.namespace?.(settings) ?? own) : undefined,
  }));
}
