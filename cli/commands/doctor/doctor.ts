/** Runs the checks, each as soon as those that it depends on have passed. */
import type { Environment } from '../../../resources/environment.ts';
import { readEnvironment } from '../../../workers/config/environment.ts';
import type { Program } from '../../../workers/program/program.ts';
import { permissionsOf } from '../../../workers/program/rbac.ts';
import type { Endpoints } from '../../client/endpoints.ts';
import { checkClaim } from './claim.ts';
import { connectToCluster } from './cluster.ts';
import { DoctorContext, type DoctorOptions } from './context.ts';
import { checkCrds } from './crds.ts';
import { askWorkers, type Symptom } from './failing-resources.ts';
import { skipped, type CheckResult, type Finding, type WorkerLocation } from './finding.ts';
import { checkPermissions, REFUSED } from './permissions.ts';
import { checkBinary, checkSettings, SETTING_MISSING, symptomOf } from './setup.ts';
import { checkTemporal } from './temporal.ts';
import { checkUpstreams } from './upstreams.ts';

export async function runChecks(
  program: Program,
  options: DoctorOptions,
  endpoints: Pick<Endpoints, 'loadConfig' | 'temporal'>,
  env: Environment,
): Promise<Finding[]> {
  const context = new DoctorContext(program, options, env);
  const { controllers, roles } = context;
  const usesCluster = roles.some((role) => permissionsOf(program, controllers, role, readEnvironment({})).length > 0);
  const [{ cluster, verdict }, temporal] = await Promise.all([
    usesCluster
      ? connectToCluster(context, endpoints.loadConfig)
      : { cluster: undefined, verdict: skipped('API server', 'these roles do not use it') },
    checkTemporal(context, endpoints.temporal),
  ]);

  const location: WorkerLocation = options.local ? 'here' : temporal.polled ? 'elsewhere' : 'unknown';
  const noCluster = [skipped('all', 'it needs the cluster')];
  const withWorkers = async (here: CheckResult[] | Promise<CheckResult[]>, symptom: Symptom) => [
    ...(await here),
    askWorkers(temporal.failing, symptom),
  ];
  const binaries = program.binaries.filter(({ role }) => roles.includes(role));

  const checks: Record<string, CheckResult[] | Promise<CheckResult[]>> = {
    cluster: [verdict],
    crds: cluster ? checkCrds(context, cluster) : noCluster,
    permissions: withWorkers(cluster ? checkPermissions(context, cluster, location) : noCluster, REFUSED),
    temporal: [temporal.server],
    'temporal-version': temporal.version,
    claim:
      temporal.server.result === 'ok'
        ? checkClaim(context, cluster, endpoints.temporal)
        : [skipped('all', 'it needs Temporal')],
    'search-attributes': temporal.attributes,
    pollers: temporal.pollers,
    ...Object.fromEntries(
      binaries.map((binary) => [binary.name, withWorkers(checkBinary(context, binary, location), symptomOf(binary))]),
    ),
    settings: withWorkers([checkSettings(context, location)], SETTING_MISSING),
    upstream: cluster ? checkUpstreams(context, cluster) : noCluster,
  };
  const findings = await Promise.all(
    Object.entries(checks).map(async ([check, verdicts]) => (await verdicts).map((one) => ({ check, ...one }))),
  );
  await cluster?.api.connection.close();
  return findings.flat();
}
