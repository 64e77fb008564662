import { isAllowed, SERVICE_ACCOUNT, userOf } from '../../../activities/kubernetes/access.ts';
import { STATUS } from '../../../resources/health.ts';
import { describePermission, permissionsOf, type Permission } from '../../../workers/program/rbac.ts';
import type { Controller } from '../../../workflows/api/controller.ts';
import type { Cluster } from './cluster.ts';
import type { DoctorContext } from './context.ts';
import { controllersInUse } from './crds.ts';
import { failed, ok, skipped, warning, type CheckResult, type WorkerLocation } from './finding.ts';

const ONLY_WITH_PLUGIN =
  'which matters only if the API server runs the admission plugin OwnerReferencesPermissionEnforcement, as on ' +
  'OpenShift; it has every other permission that the role needs';

export async function checkPermissions(
  context: DoctorContext,
  cluster: Cluster,
  location: WorkerLocation,
): Promise<CheckResult[]> {
  const { program, workerEnv, serviceAccount, observeOnly } = context;
  const enabled = context.controllers.map((one) => ({ ...one, settings: () => context.settingsOf(one) }));
  const user = serviceAccount ? userOf(serviceAccount) : (cluster.user ?? "the kubeconfig's user");
  // A person's permissions say nothing about the workers' permissions.
  const isWorkerUser = user.startsWith(SERVICE_ACCOUNT) || location === 'here';

  const check = async (role: string, signal: AbortSignal) => {
    const controllers = await controllersInUse(enabled, cluster, signal);
    const needed = permissionsOf(program, controllers, role, workerEnv, { observeOnly });
    if (needed.length === 0) return [];
    const allowed = await Promise.all(needed.map((one) => isAllowed(cluster.api, serviceAccount, one, signal)));
    const denied = needed.filter((_, index) => !allowed[index]);
    const purpose = observeOnly ? ' to observe' : '';
    if (denied.length === 0) return ok(role, `${user} has every permission that the role needs${purpose}`);

    const mayNot = (some: Permission[]) => `${user} may not ${some.map(describePermission).join(', ')}`;
    // The API does not say which admission plugins are on. If this one is, the row for the workers shows its refusals.
    const missing = denied.filter(({ subresource }) => subresource !== 'finalizers');
    if (missing.length === 0) return skipped(role, `${mayNot(denied)}, ${ONLY_WITH_PLUGIN}`);

    const problem = mayNot(missing);
    const advice = "pass the role's account with --service-account";
    const essential = permissionsOf(program, controllers.map(withoutAnnotation), role, workerEnv, { observeOnly }).map(
      describePermission,
    );
    if (isWorkerUser && !missing.some((one) => essential.includes(describePermission(one)))) {
      return warning(
        role,
        problem,
        `Passes still work. Grant this, so that broken objects get the annotation ${STATUS}.`,
      );
    }
    if (isWorkerUser) {
      const remedy = 'Grant these permissions. If the role runs as another user, leave it out of --roles.';
      const caveat =
        workerEnv === context.env && missing.some(({ namespace }) => namespace)
          ? " Namespaces come from this shell's settings."
          : '';
      return failed(role, problem, remedy + caveat);
    }
    return location === 'elsewhere'
      ? skipped(role, `${user} lacks permissions, but the workers may run as another user; ${advice}`)
      : warning(role, problem, `Grant these permissions if the role will run as this user; otherwise ${advice}.`);
  };
  const results = context.roles.map((role) => context.attempt(role, (signal) => check(role, signal)));
  return (await Promise.all(results)).flat();
}

function withoutAnnotation(controller: Controller): Controller {
  return controller.conditions === 'annotation' ? { ...controller, conditions: false } : controller;
}
