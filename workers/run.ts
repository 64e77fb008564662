/**
 * Runs one process: it checks all its settings, starts its roles, and drains them when the signal is aborted.
 *
 * Guarantees: an invalid setting throws a `SettingError` before any role starts. The roles get at most
 * `STEWARD_DRAIN_TIMEOUT` to drain.
 * Assumes: the caller exits afterwards, because work that outlasted the drain may still be running.
 */
import type { AddressInfo } from 'node:net';
import { aborted, within } from '../lib/async.ts';
import { formatDuration } from '../resources/duration.ts';
import type { Environment } from '../resources/environment.ts';
import { watchesOf } from '../workflows/api/controller.ts';
import { CONTROLLER_ROLE } from '../workflows/api/service.ts';
import { configure, type Role, type RunOptions } from './config/configure.ts';
import { readEnvironment } from './config/environment.ts';
import { readSettings } from './config/settings.ts';
import { readTraceSettings } from './config/tracing.ts';
import { dispatch } from './dispatcher/dispatcher.ts';
import { logKindMismatches } from './program/mistakes/served-kinds.ts';
import { DISPATCHER_ROLE, type Program } from './program/program.ts';
import { createHost, type ProcessHost } from './runtime/host.ts';
import type { Check } from './telemetry/health.ts';
import { serveTelemetry } from './telemetry/server.ts';
import type { Tracing } from './telemetry/tracing.ts';

export async function run(program: Program, runOptions: RunOptions, signal: AbortSignal): Promise<void> {
  const env = readEnvironment(process.env);
  const settings = readSettings(env);
  const configuration = configure(program, runOptions, env);
  const { dispatches, roles, configs } = configuration;
  const names = [...(dispatches ? [DISPATCHER_ROLE] : []), ...roles.map(({ name }) => name)];

  const host = createHost(program, configuration, settings, signal);
  const { log, health } = host;
  const tracing = names.includes(CONTROLLER_ROLE) ? await startTracingIfEnabled(env, host) : undefined;
  // Create the client now, so that a bad kubeconfig stops the start, and the claim uses the cluster's own ID.
  if (dispatches) host.kubernetes();
  const runWorkers = roles.length > 0 ? await createWorkers(roles, host, tracing) : undefined;
  const server = await serveTelemetry(settings.httpAddress, health, host.metrics);

  const { address, port } = server.address() as AddressInfo;
  log.info({ ...runOptions, roles: names, controllers: [...configs.keys()], http: { address, port } }, 'starting');
  for (const [controller, { missing }] of configs) {
    if (missing.length > 0) log.warn({ controller }, `its resources will block until ${missing.join(', ')} are set`);
  }
  for (const warning of program.warnings ?? []) log.warn(warning);
  if (dispatches || names.includes(CONTROLLER_ROLE)) {
    const controllers = program.controllers.filter(({ name }) => configs.has(name));
    const watches = controllers.flatMap((one) => watchesOf(one, configs.get(one.name)?.settings));
    const watched = dispatches ? watches.map(({ kind }) => kind) : [];
    void logKindMismatches(controllers, { connection: host.kubernetes().connection, log, signal, watched });
  }
  await workUntilDrained(host, () => {
    const reachable = host.probeTemporal();
    return Promise.all([runWorkers?.(reachable), dispatches && dispatch(host, reachable)]);
  });

  await tracing?.close();
  server.close().closeAllConnections();
  await host.close();
}

/** A process that only dispatches does not load Temporal's worker. */
async function createWorkers(roles: readonly Role[], host: ProcessHost, tracing: Tracing | undefined) {
  const [{ taskQueueOf }, { runWorkers }] = await Promise.all([
    import('./runtime/task-queue.ts'),
    import('./runtime/worker.ts'),
  ]);
  const queues = await Promise.all(roles.map((role) => taskQueueOf(role, host, tracing)));
  return (reachable: Check) => runWorkers(queues, reachable, host);
}

async function startTracingIfEnabled(env: Environment, { program, log }: ProcessHost) {
  const settings = readTraceSettings(env);
  return settings && (await import('./telemetry/tracing.ts')).startTracing(program.name, settings, log);
}

/** Background tasks start before the roles and end after them, because calls in progress may need them. */
async function workUntilDrained(host: ProcessHost, runRoles: () => Promise<unknown>): Promise<void> {
  const { log, health, settings, signal } = host;
  const rolesDone = new AbortController();
  const background = host.runBackground(rolesDone.signal);
  const roles = runRoles();
  void health.ready().then(() => signal.aborted || log.info('ready'));
  await Promise.race([Promise.all([roles, background]), aborted(signal)]);

  log.info('draining');
  const drained = await within(settings.drainTimeout, roles);
  rolesDone.abort();
  await background;
  if (drained) return log.info('stopped');
  log.warn(`stopped with work left after ${formatDuration(settings.drainTimeout)}; Temporal will hand it out again`);
}
