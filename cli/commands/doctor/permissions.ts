import { isAllowed, SERVICE_ACCOUNT, userOf } from '../../../activities/kubernetes/access.ts';
import { describePermission, permissionsOf } from '../../../workers/program/rbac.ts';
import type { Cluster } from './cluster.ts';
import type { DoctorContext } from './context.ts';
import type { Symptom } from './failing-resources.ts';
import { failed, ok, skipped, warning, type CheckResult, type WorkerLocation } from './finding.ts';

export const REFUSED: Symptom = {
  name: 'a missing right',
  shows: ({ message = '' }) => /is forbidden: User ".*" cannot /.test(message),
  remedy: 'Grant that right to that user.',
};

export async function checkPermissions(
  context: DoctorContext,
  cluster: Cluster,
  location: WorkerLocation,
): Promise<CheckResult[]> {
  const { program, controllers, env, serviceAccount } = context;
  const user = serviceAccount ? userOf(serviceAccount) : (cluster.user ?? "the kubeconfig's user");
  // A person's rights say nothing of the workers'.
  const theirs = user.startsWith(SERVICE_ACCOUNT) || location === 'here';

  const check = async (role: string, signal: AbortSignal) => {
    const rights = permissionsOf(program, controllers, role, env);
    if (rights.length === 0) return [];
    const allowed = await Promise.all(rights.map((right) => isAllowed(cluster.api, serviceAccount, right, signal)));
    const missing = rights.filter((_, index) => !allowed[index]);
    if (missing.length === 0) return ok(role, `${user} has every right that it needs`);

    const problem = `${user} may not ${missing.map(describePermission).join(', ')}`;
    const advice = "name the role's own with --service-account";
    if (theirs) {
      const caveat = missing.some(({ namespace }) => namespace) ? " Namespaces follow this shell's settings." : '';
      return failed(role, problem, `Grant these, or leave out of --roles those that run as somebody else.${caveat}`);
    }
    return location === 'elsewhere'
      ? skipped(role, `${user} lacks rights for it, but the workers may be somebody else; ${advice}`)
      : warning(role, problem, `Grant these if the role is to run as this user; otherwise ${advice}.`);
  };
  return (
    await Promise.all(context.roles.map((role) => context.attempt(role, (signal) => check(role, signal))))
  ).flat();
}
