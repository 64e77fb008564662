/** What each role must be allowed in the cluster. Most of it follows from the controllers' definitions. */
import { CoreEvent, Namespace } from '../../activities/kubernetes/kinds.ts';
import { IDENTIFYING_NAMESPACE } from '../../activities/kubernetes/namespaces.ts';
import type { Environment } from '../../resources/environment.ts';
import type { Kind } from '../../resources/kind.ts';
import type { Controller } from '../../workflows/api/controller.ts';
import { CONTROLLER_ROLE } from '../../workflows/api/service.ts';
import { RevisionStore } from '../dispatcher/revision-store.ts';

export type Verb = 'get' | 'list' | 'watch' | 'create' | 'update' | 'patch' | 'delete' | '*';

/** One verb on one resource, in the terms of an access review. */
export interface Permission {
  verb: Verb;
  group: string;
  resource: string;
  subresource?: 'status' | undefined;
  /** Default: all. */
  namespace?: string | undefined;
  /** Default: any object. */
  name?: string | undefined;
}

export type Limits = Pick<Permission, 'subresource' | 'namespace' | 'name'>;

/** By role. */
export type Rights = Record<string, Permission[]>;

/** What a controller's passes and services do beyond `impliedRights`. */
export interface Needs<Settings = unknown> {
  controller: Controller<unknown, Settings>;
  rights(settings: Settings, env: Environment): Rights;
}

export function need<Body, Settings, Uses>(
  controller: Controller<Body, Settings, Uses>,
  rights: Needs<Settings>['rights'],
): Needs<Settings> {
  return { controller, rights };
}

export function may(
  verbs: Verb[],
  { group, plural }: Pick<Kind, 'group' | 'plural'>,
  limits: Limits = {},
): Permission[] {
  return verbs.map((verb) => ({ verb, group, resource: plural, ...limits }));
}

/** The controller's own kind and those that it follows, each with the place where it is watched. */
export function watchedBy(controller: Controller, settings: unknown) {
  return new RevisionStore(controller, { settings, missing: [] }, () => {})
    .sources()
    .map(({ kind, namespace, labelSelector }) => ({
      kind,
      labelSelector,
      namespace: kind.scope === 'Namespaced' ? namespace : undefined,
    }));
}

function impliedRights(controller: Controller, settings: unknown): Rights {
  const watched = watchedBy(controller, settings);
  const namespace = controller.namespace?.(settings);
  const events = { namespace: controller.kind.scope === 'Cluster' ? 'default' : namespace };
  return {
    dispatcher: watched.flatMap(({ kind, namespace }) => may(['list', 'watch'], kind, { namespace })),
    [CONTROLLER_ROLE]: [
      ...watched.flatMap(({ kind, namespace, labelSelector }) =>
        may([labelSelector ? 'list' : 'get'], kind, { namespace }),
      ),
      ...(controller.finalizer ? may(['patch'], controller.kind, { namespace }) : []),
      ...may(['get', 'create', 'patch'], CoreEvent, events),
    ],
  };
}

/** All that a role needs for these controllers, without any right that another of them includes. */
export function permissionsOf(
  { needs = [] }: { needs?: readonly Needs[] },
  controllers: readonly Controller[],
  role: string,
  env: Environment,
): Permission[] {
  const all = controllers.flatMap((controller) => {
    const settings = controller.settings?.(env);
    const declared = needs.filter((one) => one.controller === controller).map((one) => one.rights(settings, env));
    return [impliedRights(controller, settings), ...declared].flatMap((rights) => rights[role] ?? []);
  });
  // Whoever acts on the cluster first checks that it is the one that the Temporal namespace serves.
  if (all.length > 0) all.push(...may(['get'], Namespace, IDENTIFYING_NAMESPACE));
  const distinct = [...new Map(all.map((right) => [describePermission(right), right])).values()];
  return distinct.filter((right) => !distinct.some((other) => other !== right && includes(other, right)));
}

function includes(wide: Permission, narrow: Permission): boolean {
  if (wide.verb === '*' && wide.group === '*' && wide.resource === '*' && !wide.namespace) return true;
  const same = (['verb', 'group', 'resource', 'subresource'] as const).every((key) => wide[key] === narrow[key]);
  return same && (['namespace', 'name'] as const).every((key) => (wide[key] ?? narrow[key]) === narrow[key]);
}

/** `patch bundles.olm.operatorframework.io/status`, or `get secrets named quay in olm`. */
export function describePermission({ verb, group, resource, subresource, namespace, name }: Permission): string {
  if (verb === '*' && resource === '*') return 'do anything';
  const what = `${resource}${group && `.${group}`}${subresource ? `/${subresource}` : ''}`;
  return [verb, what, name && `named ${name}`, namespace && `in ${namespace}`].filter(Boolean).join(' ');
}
