/** Runs the checks, each as soon as those that it depends on have passed. */
import type { Environment } from '../../../resources/environment.ts';
import { readEnvironment } from '../../../workers/config/environment.ts';
import type { Program } from '../../../workers/program/program.ts';
import { rightsOf } from '../../../workers/program/rbac.ts';
import type { Endpoints } from '../../client/endpoints.ts';
import { checkClaim } from './claim.ts';
import { connectToCluster } from './cluster.ts';
import { checkCrds } from './crds.ts';
import { skipped, type Finding, type Verdict, type Whereabouts } from './finding.ts';
import { checkPermissions, REFUSED } from './permissions.ts';
import { checkSettings, checkTool, SETTING_MISSING, symptomOf } from './setup.ts';
import { examineTemporal } from './temporal.ts';
import { askWorkers, type Symptom } from './failing-resources.ts';
import { checkUpstreams } from './upstreams.ts';
import { Visit, type DoctorOptions } from './context.ts';

export async function examine(
  program: Program,
  options: DoctorOptions,
  endpoints: Pick<Endpoints, 'loadConfig' | 'temporal'>,
  env: Environment,
): Promise<Finding[]> {
  const visit = new Visit(program, options, env);
  const { controllers, roles } = visit;
  const usesCluster = roles.some((role) => rightsOf(program, controllers, role, readEnvironment({})).length > 0);
  const [{ cluster, verdict }, temporal] = await Promise.all([
    usesCluster
      ? connectToCluster(visit, endpoints.loadConfig)
      : { cluster: undefined, verdict: skipped('API server', 'these roles do not use it') },
    examineTemporal(visit, endpoints.temporal),
  ]);

  const whereabouts: Whereabouts = options.local ? 'here' : temporal.polled ? 'elsewhere' : 'unknown';
  const noCluster = [skipped('all', 'it needs the cluster')];
  const withWorkers = async (here: Verdict[] | Promise<Verdict[]>, symptom: Symptom) => [
    ...(await here),
    askWorkers(temporal.troubles, symptom),
  ];
  const tools = (program.tools ?? []).filter(({ role }) => roles.includes(role));

  const checks: Record<string, Verdict[] | Promise<Verdict[]>> = {
    cluster: [verdict],
    crds: cluster ? checkCrds(visit, cluster) : noCluster,
    permissions: withWorkers(cluster ? checkPermissions(visit, cluster, whereabouts) : noCluster, REFUSED),
    temporal: [temporal.server],
    'temporal-version': temporal.version,
    claim:
      temporal.server.result === 'ok'
        ? checkClaim(visit, cluster, endpoints.temporal)
        : [skipped('all', 'it needs Temporal')],
    'search-attributes': temporal.attributes,
    pollers: temporal.pollers,
    ...Object.fromEntries(
      tools.map((tool) => [tool.name, withWorkers(checkTool(visit, tool, whereabouts), symptomOf(tool))]),
    ),
    settings: withWorkers([checkSettings(visit, whereabouts)], SETTING_MISSING),
    upstream: cluster ? checkUpstreams(visit, cluster) : noCluster,
  };
  const findings = await Promise.all(
    Object.entries(checks).map(async ([check, verdicts]) => (await verdicts).map((one) => ({ check, ...one }))),
  );
  await cluster?.api.connection.close();
  return findings.flat();
}
