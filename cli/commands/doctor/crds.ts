/** Asks discovery, which needs no right and shows what is served rather than what is declared. */
import type { Connection } from '../../../activities/kubernetes/connection.ts';
import { groupVersions, resourcesIn, serves, type ApiResource } from '../../../activities/kubernetes/discovery.ts';
import { messageOf } from '../../../resources/errors.ts';
import { apiVersionOf, kindId, type Kind } from '../../../resources/kind.ts';
import { readEnvironment } from '../../../workers/config/environment.ts';
import { permissionsOf } from '../../../workers/program/rbac.ts';
import { kindsOf, type Controller } from '../../../workflows/api/controller.ts';
import { CONTROLLER_ROLE } from '../../../workflows/api/service.ts';
import type { Cluster } from './cluster.ts';
import type { DoctorContext } from './context.ts';
import { failed, ok, warning, type CheckResult } from './finding.ts';

interface Served {
  version: string;
  resources: ApiResource[];
}

export function checkCrds(context: DoctorContext, { api }: Cluster): Promise<CheckResult[]> {
  return context.attempt('all', async (signal) => {
    const kinds = [...new Set(context.controllers.flatMap(kindsOf))].filter((kind) => kind.crd);
    const verdicts = await Promise.all(
      kinds.map(async (kind) => faultOf(context, kind, await discover(api.connection, kind, signal))),
    );
    const faults = verdicts.flatMap((verdict) => verdict ?? []);
    const sound = kinds.length - faults.length;
    const summary = ok(faults.length > 0 ? 'the others' : 'all', `${sound} served as needed`);
    return sound > 0 || faults.length === 0 ? [...faults, summary] : faults;
  });
}

/** The preferred version comes first. */
async function discover(connection: Connection, kind: Kind, signal: AbortSignal): Promise<Served[]> {
  const versions = await groupVersions(connection, kind.group, signal);
  return Promise.all(
    versions.map(async (version) => ({
      version,
      resources: await resourcesIn(connection, apiVersionOf(kind, version), signal),
    })),
  );
}

function faultOf({ program, controllers }: DoctorContext, kind: Kind, group: Served[]): CheckResult | undefined {
  const id = kindId(kind);
  const users = controllers.filter((controller) => kindsOf(controller).includes(kind));
  const names = users.map(({ name }) => name).join(',');
  const has = ({ resources }: Served, name: string) => resources.some((resource) => resource.name === name);
  let served: Served[];
  try {
    served = group.filter(({ resources }) => serves(resources, kind));
  } catch (error) {
    return failed(id, messageOf(error), `Make the kind that ${names} declares agree with the CRD.`);
  }

  if (served.length === 0) {
    const install = `Install upstream's, or run: ${program.name} crds --controllers ${names} | kubectl create -f -`;
    const watched = ({ kind: own, follows = [] }: Controller) =>
      own === kind || follows.some((one) => one.kind === kind);
    if (!users.some(watched)) return warning(id, `not installed, so ${names} finds none`, install);
    return failed(id, 'not installed', `${install} (or leave ${names} out of --controllers)`);
  }

  const used = served.find(({ version }) => kind.versions.includes(version));
  if (!used) {
    const [theirs, ours] = [served.map(({ version }) => version).join(', '), kind.versions.join(' or ')];
    return failed(id, `served as ${theirs}, not as ${ours}`, `Install a release of the CRD that serves ${ours}.`);
  }

  const writesStatus = permissionsOf(program, users, CONTROLLER_ROLE, readEnvironment({})).some(
    (right) => right.group === kind.group && right.resource === kind.plural && right.subresource === 'status',
  );
  if (!writesStatus || has(used, `${kind.plural}/status`)) return undefined;
  const remedy = `Add "subresources: {status: {}}" to ${used.version} with: kubectl edit crd ${id}`;
  return failed(id, `${used.version} has no status subresource`, remedy);
}
