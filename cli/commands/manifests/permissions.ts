/** Decides what the printed RBAC grants. */
import { z } from 'zod';
import { IDENTIFYING_NAMESPACE } from '../../../activities/kubernetes/namespaces.ts';
import { declaresStatus } from '../../../resources/crd.ts';
import type { Environment } from '../../../resources/environment.ts';
import { kindId, type Kind } from '../../../resources/kind.ts';
import { allow, type PolicyRule } from '../../../workers/program/policy-rule.ts';
import type { Program } from '../../../workers/program/program.ts';
import { permissionsOf, type Permission } from '../../../workers/program/rbac.ts';
import type { Controller } from '../../../workflows/api/controller.ts';
import { CONTROLLER_ROLE } from '../../../workflows/api/service.ts';

/** Returns the permissions that `doctor` asks of a role, and those for a status or a permit that a pass may need. */
export function grantsOf(
  program: Program,
  controllers: readonly Controller[],
  role: string,
  env: Environment,
  mode?: { observeOnly?: boolean | undefined },
) {
  const rbac = controllers.map((controller) => {
    const declared = program.rbac[controller.name];
    const rules = [...(declared?.[CONTROLLER_ROLE] ?? []), ...statusRules(controller, env)];
    return [controller.name, { ...declared, [CONTROLLER_ROLE]: rules }] as const;
  });
  return permissionsOf(
    { ...program, rbac: Object.fromEntries(rbac) },
    controllers.map(assumingPermits),
    role,
    env,
    mode,
  );
}

/** Nothing shows whether a pass calls `permit`. The right to patch a built-in kind is too much to grant on a guess. */
function assumingPermits(controller: Controller): Controller {
  return { ...controller, permits: controller.permits ?? controller.kind.crd !== undefined };
}

/** Nothing shows whether a pass returns a status. With these two styles of `conditions`, the kind is another project's. */
function statusRules(controller: Controller, env: Environment): PolicyRule[] {
  const { kind, conditions } = controller;
  if (!kind.crd || conditions === 'annotation' || conditions === 'abnormal' || !declaresStatus(kind, z)) return [];
  const namespace = kind.scope === 'Namespaced' ? controller.namespace?.(controller.settings?.(env)) : undefined;
  return [allow(['patch'], kind, { subresource: 'status', namespace })];
}

/** Returns a warning for each kind in a controller's `kinds` that its passes may do nothing with. */
export function kindsWithoutRules(program: Program, controllers: readonly Controller[], env: Environment): string[] {
  const granted = grantsOf(program, controllers, CONTROLLER_ROLE, env);
  return controllers.flatMap(({ name, kinds = [] }) =>
    kinds
      .filter((kind) => !granted.some((permission) => covers(permission, kind)))
      .map((kind) => {
        const rule = `rbac: { '${name}': { ${CONTROLLER_ROLE}: [allow(['get'], ${kind.kind})] } }`;
        const problem = `the controller ${name} has ${kindId(kind)} in its kinds, but no rule allows anything on them`;
        return `${problem}: give run the verbs that its passes need, as in ${rule}`;
      }),
  );
}

function covers({ group, resource, name }: Permission, kind: Kind): boolean {
  // Every role that calls the cluster may read this one namespace, which says nothing about what a pass needs.
  if (resource === 'namespaces' && name === IDENTIFYING_NAMESPACE.name) return false;
  return ['*', kind.group].includes(group) && ['*', kind.plural].includes(resource);
}
