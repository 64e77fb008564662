/** Runs the checks, each as soon as the checks that it depends on have passed. */
import type { Environment } from '../../../resources/environment.ts';
import { readEnvironment } from '../../../workers/config/environment.ts';
import type { Program } from '../../../workers/program/program.ts';
import { permissionsOf } from '../../../workers/program/rbac.ts';
import { chooseEndpoints, type Endpoints } from '../../client/endpoints.ts';
import { CommandError, EXIT } from '../../client/exit.ts';
import { isData, printData } from '../../client/output.ts';
import type { CommonOptions } from '../../client/verb.ts';
import { checkClaim } from './claim.ts';
import { connectToCluster } from './cluster.ts';
import { DoctorContext, type DoctorOptions } from './context.ts';
import { checkCrds } from './crds.ts';
import { findDeployment } from './deployment.ts';
import { checkSymptom, MISSING_PERMISSION, MISSING_SETTING, missingBinary, type Symptom } from './failing-resources.ts';
import { skipped, type CheckResult, type Finding, type WorkerLocation } from './finding.ts';
import { checkPermissions } from './permissions.ts';
import { printFindings } from './report.ts';
import { checkBinary, checkSettings } from './setup.ts';
import { checkTemporal, NO_TEMPORAL } from './temporal.ts';
import { checkUpstreams } from './upstreams.ts';

const ENDPOINT_VARIABLES = /^(KUBECONFIG$|TEMPORAL_|STEWARD_SANDBOX$)/;

export async function doctor(program: Program, options: CommonOptions & DoctorOptions): Promise<void> {
  // Read only the variables that locate the servers. Any other malformed setting must be a finding, not a fatal error.
  const variables = Object.entries(process.env).filter(([name]) => ENDPOINT_VARIABLES.test(name));
  const endpoints = await chooseEndpoints(options, readEnvironment(Object.fromEntries(variables)));
  const findings = await runChecks(program, options, endpoints, readEnvironment(process.env));

  const passed = findings.every(({ result }) => result !== 'failed' && !(options.strict && result === 'warning'));
  if (isData(options.output)) printData(options.output, { passed, findings });
  else printFindings(findings);
  if (!passed) throw new CommandError(EXIT.failed);
}

export async function runChecks(
  program: Program,
  options: DoctorOptions,
  endpoints: Pick<Endpoints, 'loadConfig' | 'temporal'>,
  env: Environment,
): Promise<Finding[]> {
  const { record, finding: deployment } = await findDeployment(
    new DoctorContext(program, options, env),
    endpoints.temporal,
  );
  const context = new DoctorContext(program, options, env, record);
  const { controllers, roles } = context;
  const usesCluster = roles.some((role) => permissionsOf(program, controllers, role, readEnvironment({})).length > 0);
  const [{ cluster, apiServer }, temporal] = await Promise.all([
    usesCluster
      ? connectToCluster(context, endpoints.loadConfig)
      : { cluster: undefined, apiServer: skipped('API server', 'these roles do not use it') },
    checkTemporal(context, endpoints.temporal),
  ]);

  const hasWorkers = temporal.pollers.some(({ result }) => result === 'ok');
  const location: WorkerLocation = options.local ? 'here' : hasWorkers ? 'elsewhere' : 'unknown';
  const noCluster = [skipped('all', 'this check needs the cluster')];
  const noTemporal = [skipped('all', NO_TEMPORAL)];
  const withWorkers = async (here: CheckResult[] | Promise<CheckResult[]>, symptom: Symptom) => [
    ...(await here),
    checkSymptom(temporal.failing, symptom),
  ];
  const binaries = program.binaries.filter(({ role }) => roles.includes(role));

  const checks: Record<string, CheckResult[] | Promise<CheckResult[]>> = {
    deployment: [deployment],
    cluster: [apiServer],
    crds: cluster ? checkCrds(context, cluster) : noCluster,
    permissions: withWorkers(cluster ? checkPermissions(context, cluster, location) : noCluster, MISSING_PERMISSION),
    temporal: [temporal.server],
    'temporal-version': temporal.version,
    claim: temporal.server.result === 'ok' ? checkClaim(context, cluster, endpoints.temporal) : noTemporal,
    'search-attributes': temporal.attributes,
    pollers: temporal.pollers,
    ...Object.fromEntries(
      binaries.map((one) => [one.name, withWorkers(checkBinary(context, one, location), missingBinary(one))]),
    ),
    settings: withWorkers([checkSettings(context, location)], MISSING_SETTING),
    upstream: cluster ? checkUpstreams(context, cluster) : noCluster,
  };
  const findings = await Promise.all(
    Object.entries(checks).map(async ([check, results]) => (await results).map((one) => ({ check, ...one }))),
  );
  await cluster?.api.connection.close();
  return findings.flat();
}
