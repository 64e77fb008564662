import { describeRight, rightsOf } from '../../../workers/program/rbac.ts';
import { isAllowed, SERVICE_ACCOUNT, userOf, type Cluster } from './cluster.ts';
import { failed, ok, skipped, warning, type Verdict, type Whereabouts } from './finding.ts';
import type { Symptom } from './failing-resources.ts';
import type { Visit } from './context.ts';

export const REFUSED: Symptom = {
  name: 'a missing right',
  shows: ({ message = '' }) => /is forbidden: User ".*" cannot /.test(message),
  remedy: 'Grant that right to that user.',
};

export async function checkPermissions(visit: Visit, cluster: Cluster, whereabouts: Whereabouts): Promise<Verdict[]> {
  const { program, controllers, env, serviceAccount } = visit;
  const user = serviceAccount ? userOf(serviceAccount) : (cluster.user ?? "the kubeconfig's user");
  // A person's rights say nothing of the workers'.
  const theirs = user.startsWith(SERVICE_ACCOUNT) || whereabouts === 'here';

  const check = async (role: string, signal: AbortSignal) => {
    const rights = rightsOf(program, controllers, role, env);
    if (rights.length === 0) return [];
    const allowed = await Promise.all(rights.map((right) => isAllowed(cluster, serviceAccount, right, signal)));
    const missing = rights.filter((_, index) => !allowed[index]);
    if (missing.length === 0) return ok(role, `${user} has every right that it needs`);

    const problem = `${user} may not ${missing.map(describeRight).join(', ')}`;
    const advice = "name the role's own with --service-account";
    if (theirs) {
      const caveat = missing.some(({ namespace }) => namespace) ? " Namespaces follow this shell's settings." : '';
      return failed(role, problem, `Grant these, or leave out of --roles those that run as somebody else.${caveat}`);
    }
    return whereabouts === 'elsewhere'
      ? skipped(role, `${user} lacks rights for it, but the workers may be somebody else; ${advice}`)
      : warning(role, problem, `Grant these if the role is to run as this user; otherwise ${advice}.`);
  };
  return (await Promise.all(visit.roles.map((role) => visit.attempt(role, (signal) => check(role, signal))))).flat();
}
