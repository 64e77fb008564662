/**
 * Works out what each role must be allowed to do in the cluster. The chart's RBAC and `doctor` both come from here.
 *
 * Guarantees: the rules cover what the engine does for a controller: watches, reads, children, finalizers, health,
 * Events, permits and owner references.
 * Assumes: the module declares whatever else the controller's passes and activities do.
 */
import { CoreEvent, Namespace } from '../../activities/kubernetes/kinds.ts';
import { IDENTIFYING_NAMESPACE } from '../../activities/kubernetes/namespaces.ts';
import { ChangePolicy, POLICY_CONTROLLER } from '../../resources/change-policy/kind.ts';
import type { Environment } from '../../resources/environment.ts';
import { usesConditions } from '../../resources/health.ts';
import { watchesOf, type Controller } from '../../workflows/api/controller.ts';
import { CONTROLLER_ROLE } from '../../workflows/api/service.ts';
import { allow, OWN_NAMESPACE, type PolicyRule, type RbacRules, type RuleOptions, type Verb } from './policy-rule.ts';
import { DISPATCHER_ROLE, type Program } from './program.ts';

const LIST_VERBS = ['list', 'watch'] as const;
const READ_VERBS = ['get', ...LIST_VERBS] as const;

/** One verb on one resource, in the terms of an access review. */
export interface Permission {
  verb: Verb;
  group: string;
  resource: string;
  subresource?: RuleOptions['subresource'];
  namespace?: string | undefined;
  name?: string | undefined;
}

export interface ConditionalRule extends PolicyRule {
  /** If the program has the controller of this name, the rule is needed only while that controller is enabled. */
  onlyWith?: string;
}

/** Returns the implied and the declared rules of one controller in one role. */
export function rulesOf({ rbac }: Program, controller: Controller, role: string, env: Environment): ConditionalRule[] {
  const settings = controller.settings?.(env);
  const rules = [impliedRules(controller, settings), rbac[controller.name]].flatMap((byRole) => byRole?.[role] ?? []);
  if (rules.some(isUnlimited)) return rules;
  const forOwners = rules.some(createsObjects) ? [ownerReferenceRule(controller, settings)] : [];
  // A role that uses the cluster first reads the cluster's ID, to compare it with the Temporal namespace's claim.
  return rules.length === 0 ? [] : [...rules, ...forOwners, allow(['get'], Namespace, IDENTIFYING_NAMESPACE)];
}

/** Whatever a role creates may have the controller's object as its owner. An Event never has one. */
function createsObjects({ verbs, resource, subresource }: PolicyRule): boolean {
  return verbs.some((verb) => verb === 'create' || verb === '*') && !subresource && resource !== CoreEvent.plural;
}

/** The admission plugin OwnerReferencesPermissionEnforcement demands this of whoever sets `blockOwnerDeletion`. */
function ownerReferenceRule(controller: Controller, settings: unknown): PolicyRule {
  return allow(['update'], controller.kind, { namespace: controller.namespace?.(settings), subresource: 'finalizers' });
}

function impliedRules(controller: Controller, settings: unknown): RbacRules {
  const { kind: own, finalizer, conditions, owns = [] } = controller;
  const watches = watchesOf(controller, settings);
  const namespace = controller.namespace?.(settings);
  return {
    [DISPATCHER_ROLE]: watches.map(({ kind, namespace }) => allow(['list', 'watch'], kind, { namespace })),
    [CONTROLLER_ROLE]: [
      ...watches.map(({ kind, namespace, labelSelector }) =>
        allow([labelSelector ? 'list' : 'get'], kind, { namespace }),
      ),
      ...(finalizer || conditions === 'annotation' ? [allow(['patch'], own, { namespace })] : []),
      ...(usesConditions(conditions) || own.crd?.once
        ? [allow(['patch'], own, { namespace, subresource: 'status' })]
        : []),
      ...owns.map((kind) => allow(['list', 'create', 'patch', 'delete'], kind, { namespace })),
      allow(['get', 'create', 'patch'], CoreEvent, {
        namespace: own.scope === 'Cluster' ? 'default' : namespace,
      }),
      ...changePolicyRules(controller, namespace),
    ],
  };
}

function changePolicyRules({ name, kind, permits }: Controller, namespace: string | undefined): ConditionalRule[] {
  // Even with their controller switched off: if the CRD exists and the policies cannot be read, every change is held.
  const readPolicies = allow(['list', 'watch'], ChangePolicy);
  if (!permits) return name === POLICY_CONTROLLER ? [readPolicies] : [];
  return [readPolicies, { ...allow(['list', 'watch', 'patch'], kind, { namespace }), onlyWith: POLICY_CONTROLLER }];
}

/** Returns the permissions that a role needs for these controllers, leaving out any that a wider one includes. */
export function permissionsOf(
  program: Program,
  controllers: readonly Controller[],
  role: string,
  env: Environment,
  { observeOnly }: { observeOnly?: boolean | undefined } = {},
): Permission[] {
  const isDisabled = (name: string) =>
    program.controllers.some((one) => one.name === name) && !controllers.some((one) => one.name === name);
  const all = controllers
    .flatMap((controller) => rulesOf(program, controller, role, env))
    .flatMap(({ onlyWith, ...rule }) => (onlyWith && isDisabled(onlyWith) ? [] : resolve(rule, env)))
    .flatMap((permission) => (observeOnly ? readsIn(permission) : permission));
  const distinct = [...new Map(all.map((permission) => [describePermission(permission), permission])).values()];
  return distinct.filter((narrow) => !distinct.some((wide) => wide !== narrow && includes(wide, narrow)));
}

/** Returns the variables that name the namespaces and objects in these controllers' declared rules, if they are set. */
export function variablesOfRules({ rbac }: Program, controllers: readonly Controller[], env: Environment) {
  const rules = controllers.flatMap(({ name }) => Object.values(rbac[name] ?? {}).flat());
  const names = rules
    .flatMap(({ namespace, name, objectSetting }) => [namespace, name, { setting: objectSetting }])
    .flatMap((value) => (typeof value === 'object' && value.setting) || []);
  const valueOf = (name: string) => (name === OWN_NAMESPACE.setting ? env.ownNamespace() : env.text(name));
  const variables = names.map((name): [string, string] => [name, valueOf(name) ?? '']);
  return Object.fromEntries(variables.filter(([, value]) => value));
}

function resolve({ verbs, objectSetting, namespace, name, ...rest }: PolicyRule, env: Environment): Permission[] {
  const valueOf = (value: RuleOptions['namespace']) => {
    if (typeof value !== 'object') return value;
    return value.setting === OWN_NAMESPACE.setting
      ? env.ownNamespace()
      : (env.namespace(value.setting) ?? value.default);
  };
  const where = objectSetting ? env.ref(objectSetting) : { namespace: valueOf(namespace), name: valueOf(name) };
  return where ? verbs.map((verb) => ({ verb, ...rest, ...where })) : [];
}

/**
 * `get` on everything is more than a read, because it includes `pods/exec` and `nodes/proxy`, so a role that may do
 * anything keeps only `list` and `watch`. The chart's template `steward.roles` does the same.
 */
function readsIn(permission: Permission): Permission[] {
  const verbs = permission.verb === '*' && coversEverything(permission) ? LIST_VERBS : READ_VERBS;
  return verbs.flatMap((verb) => ([verb, '*'].includes(permission.verb) ? { ...permission, verb } : []));
}

/** Whether one of these roles may do anything. If it only observes, it may list everything, but not get it. */
export function hasUnlimitedRole({ rbac }: Program, controllers: Iterable<string>, roles: readonly string[]): boolean {
  return [...controllers].some((name) => roles.some((role) => rbac[name]?.[role]?.some(isUnlimited)));
}

function isUnlimited(rule: PolicyRule): boolean {
  return rule.verbs.includes('*') && coversEverything(rule);
}

function coversEverything({ group, resource, subresource, namespace, name }: Omit<PolicyRule, 'verbs'>): boolean {
  return group === '*' && resource === '*' && !subresource && !namespace && !name;
}

function includes(wide: Permission, narrow: Permission): boolean {
  if (coversEverything(wide) && ['*', narrow.verb].includes(wide.verb)) return true;
  const same = (['verb', 'group', 'resource', 'subresource'] as const).every((key) => wide[key] === narrow[key]);
  return same && (['namespace', 'name'] as const).every((key) => (wide[key] ?? narrow[key]) === narrow[key]);
}

/** Returns text such as `patch deployments.apps/status` or `get secrets named quay in shop`. */
export function describePermission({ verb, group, resource, subresource, namespace, name }: Permission): string {
  if (verb === '*' && resource === '*') return 'do anything';
  const kind = group === '*' && resource === '*' ? 'anything' : `${resource}${group && `.${group}`}`;
  const what = `${kind}${subresource ? `/${subresource}` : ''}`;
  return [verb, what, name && `named ${name}`, namespace && `in ${namespace}`].filter(Boolean).join(' ');
}
