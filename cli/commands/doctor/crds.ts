/** Checks the CRDs through API discovery, which needs no permissions and shows what is actually served. */
import { hasChangePolicies } from '../../../activities/change-policy/policy.ts';
import { groupVersions, serves, type ApiResource } from '../../../activities/kubernetes/discovery.ts';
import { ChangePolicy } from '../../../resources/change-policy/kind.ts';
import { messageOf } from '../../../resources/errors.ts';
import { apiVersionOf, kindId, type Kind } from '../../../resources/kind.ts';
import { readEnvironment } from '../../../workers/config/environment.ts';
import { customKindsOf } from '../../../workers/program/crds.ts';
import { permissionsOf } from '../../../workers/program/rbac.ts';
import { followsOf, kindsOf, type Controller } from '../../../workflows/api/controller.ts';
import { CONTROLLER_ROLE } from '../../../workflows/api/service.ts';
import type { Cluster } from './cluster.ts';
import type { DoctorContext } from './context.ts';
import { failed, ok, warning, type CheckResult } from './finding.ts';

interface Served {
  version: string;
  resources: ApiResource[];
}

export function checkCrds(context: DoctorContext, cluster: Cluster): Promise<CheckResult[]> {
  return context.attempt('all', async (signal) => {
    const kinds = customKindsOf(await controllersInUse(context.controllers, cluster, signal));
    const results = await Promise.all(
      kinds.map(async (kind) => problemWith(context, kind, await discover(cluster, kind, signal))),
    );
    const problems = results.flatMap((result) => result ?? []);
    const healthy = kinds.length - problems.length;
    const summary = ok(problems.length > 0 ? 'the others' : 'all', `${healthy} served as needed`);
    return healthy > 0 || problems.length === 0 ? [...problems, summary] : problems;
  });
}

/** Without the CRD of change policies, their controller has nothing to do, and no pass needs a permit. */
export async function controllersInUse(
  controllers: readonly Controller[],
  cluster: Cluster,
  signal: AbortSignal,
): Promise<readonly Controller[]> {
  if (!controllers.some(({ kind, permits }) => permits === true || kind === ChangePolicy)) return controllers;
  if (await hasChangePolicies(cluster.api, signal)) return controllers;
  return controllers.flatMap((one) => (one.kind === ChangePolicy ? [] : { ...one, permits: false }));
}

/** Returns what is served in each version of the kind's group, with the preferred version first. */
async function discover({ api }: Cluster, kind: Kind, signal: AbortSignal): Promise<Served[]> {
  const versions = await groupVersions(api.connection, kind.group, signal);
  const resourcesOf = (version: string) => api.resourcesIn(apiVersionOf(kind, version), signal);
  return Promise.all(versions.map(async (version) => ({ version, resources: await resourcesOf(version) })));
}

function problemWith({ program, controllers }: DoctorContext, kind: Kind, versions: Served[]): CheckResult | undefined {
  const id = kindId(kind);
  const users = controllers.filter((controller) => kindsOf(controller).includes(kind));
  const names = users.map(({ name }) => name).join(',');
  let served: Served[];
  try {
    served = versions.filter(({ resources }) => serves(resources, kind));
  } catch (error) {
    return failed(id, messageOf(error), `Make the kind that ${names} declares agree with the CRD.`);
  }

  if (served.length === 0) {
    const install = `Install upstream's CRD, or run: ${program.name} crds --controllers ${names} | kubectl create -f -`;
    const watched = (controller: Controller) => [controller, ...followsOf(controller)].some((one) => one.kind === kind);
    if (!users.some(watched)) return warning(id, `not installed, so ${names} finds no such objects`, install);
    return failed(id, 'not installed', `${install} (or leave ${names} out of --controllers)`);
  }

  const used = served.find(({ version }) => kind.versions.includes(version));
  if (!used) {
    const [actual, wanted] = [served.map(({ version }) => version).join(', '), kind.versions.join(' or ')];
    return failed(id, `served as ${actual}, not as ${wanted}`, `Install a release of the CRD that serves ${wanted}.`);
  }

  const writesStatus = permissionsOf(program, users, CONTROLLER_ROLE, readEnvironment({})).some(
    ({ group, resource, subresource }) => group === kind.group && resource === kind.plural && subresource === 'status',
  );
  if (!writesStatus || used.resources.some(({ name }) => name === `${kind.plural}/status`)) return undefined;
  const remedy = `Add "subresources: {status: {}}" to ${used.version} with: kubectl edit crd ${id}`;
  return failed(id, `${used.version} has no status subresource`, remedy);
}
