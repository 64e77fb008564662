/** `steward sandbox`: starts a stack, runs Steward on it, and applies an example for each controller. */
import path from 'node:path';
import { TOOLS } from '../../cli/bootstrap/catalog.js';
import { ensureTools } from '../../cli/bootstrap/tools.js';
import { steward } from '../../controllers/index.ts';
import { aborted } from '../../lib/async.ts';
import { readJson, writeJson } from '../../lib/json-file.ts';
import { displayPath } from '../../lib/paths.ts';
import { SECOND } from '../../resources/duration.ts';
import { deepEqual } from '../../resources/json.ts';
import { crdsOf } from '../../workers/program/crds.ts';
import { UiLinks } from '../../workers/temporal/ui.ts';
import { statusQuery } from '../../workflows/lifecycle/protocol.ts';
import { EXAMPLES, loadDemos, type Demo, type Simulated } from './demo.ts';
import { claimFolder } from './folder.ts';
import { startSandboxRegistry, type SandboxRegistry } from './registry.ts';
import { commandLine, writeShellEnvironment } from './shell.ts';
import type { Daemon } from './stack/daemon.ts';
import { Stack } from './stack/index.ts';
import { until } from './until.ts';

interface SandboxOptions {
  dir: string;
  /** The command line of the `steward` program. */
  steward: readonly string[];
  signal: AbortSignal;
}

const say = (line = '') => console.log(line);

/** Runs until the signal is aborted or a server dies, and leaves nothing running. */
export async function runSandbox(options: SandboxOptions): Promise<void> {
  await ensureTools(TOOLS);
  const { record, workspace, save } = await claimFolder(options.dir);
  const crash = new AbortController();
  const signal = AbortSignal.any([options.signal, crash.signal]);
  const demos: Demo[] = [];
  const simulated = () => demos.flatMap((demo) => demo.simulated ?? []);
  const saving = setInterval(() => simulated().forEach(persist), SECOND / 4);
  let stack: Stack | undefined;
  let registry: SandboxRegistry | undefined;

  try {
    registry = await startSandboxRegistry(workspace, signal);
    for (const start of await loadDemos(steward)) demos.push(await start(workspace, registry, demos));
    save(process.pid);
    say('Starting etcd, kube-apiserver, the garbage collector and Temporal');
    stack = await Stack.start(workspace, crdsOf(steward.controllers), signal);
    for (const server of workspace.daemons) server.onCrash = (error) => crash.abort(error);

    say('Starting Steward');
    const daemon = await startSteward(stack, [registry, ...demos], options.steward, signal);
    say('Applying the examples');
    for (const demo of demos) {
      const fresh = !record.applied.includes(demo.manifest);
      if (fresh) {
        await stack.kubernetes.kubectl(['apply', '-f', path.join(EXAMPLES, demo.manifest)]);
        await demo.prepare?.(stack);
        record.applied.push(demo.manifest);
      }
      save(process.pid);
      await showProgress(stack, demo, fresh, signal);
    }

    await printInstructions(stack, demos, daemon, options.steward);
    await aborted(signal);
    signal.throwIfAborted();
  } catch (error) {
    if (!options.signal.aborted) throw error;
  } finally {
    say('Stopping');
    await (stack ?? workspace).stop();
    registry?.close();
    clearInterval(saving);
    simulated().forEach(persist);
    await Promise.all(simulated().map(({ simulator }) => simulator.close()));
    save();
  }
}

function persist({ simulator, file, state }: Simulated): void {
  // Only tests read the call log, so do not let it grow.
  simulator.calls.length = 0;
  if (!deepEqual(readJson(file), state())) writeJson(file, state());
}

/** Starts Steward, and restarts it whenever it exits, as a Deployment would. */
async function startSteward(stack: Stack, parts: Pick<Demo, 'env'>[], program: readonly string[], signal: AbortSignal) {
  const settings = Object.fromEntries(parts.flatMap((part) => Object.entries(part.env ?? {})));
  const env = { ...settings, STEWARD_COMPARE_INTERVAL: '10s', STEWARD_DRAIN_TIMEOUT: '5s' };
  // Some controllers are off unless they are named.
  const controllers = steward.controllers.map(({ name }) => name).join(',');
  const { daemon } = await stack.steward({ command: [...program, 'run', '--controllers', controllers], env });
  await daemon.start(signal);
  daemon.onCrash = () => {
    setTimeout(() => {
      if (signal.aborted) return;
      daemon.spawn();
      say(`Steward exited, and was restarted as process ${daemon.pid}`);
    }, SECOND).unref();
  };
  return daemon;
}

/** Waits only for a newly applied example, because the user may have suspended, broken or deleted an older one. */
async function showProgress(stack: Stack, demo: Demo, fresh: boolean, signal: AbortSignal): Promise<void> {
  const statusOf = (id: string) =>
    stack.temporal.client.call((client) => client.workflow.getHandle(id).query(statusQuery));
  const converged = async (id: string) => {
    const { phase, message } = await statusOf(id);
    if (phase !== 'Converged') throw new Error(`${phase}: ${message ?? 'its pass is still running'}`);
    return phase;
  };

  const result = fresh ? await until(demo.manifest, () => demo.result(stack), { signal }) : await demo.result(stack);
  if (fresh) await demo.afterResult?.(stack);
  for (const id of demo.workflows) {
    const phase = fresh
      ? await until(id, () => converged(id), { signal })
      : (await statusOf(id).catch(() => undefined))?.phase;
    say(`  ${id.padEnd(36)} ${phase ?? 'not running'}`);
  }
  if (result) say(`    ${result}`);
}

async function printInstructions(stack: Stack, demos: Demo[], daemon: Daemon, program: readonly string[]) {
  const environment = await writeShellEnvironment(stack, ['kubectl', 'temporal', 'crane', 'helm'], program);
  const simulated = demos.flatMap((demo) => demo.simulated ?? []).map(({ name }) => name);
  const tryThis = {
    'See every resource, with its phase': ['steward get -A'],
    ...Object.fromEntries(demos.flatMap((demo) => Object.entries(demo.tryThis))),
    'Kill Steward; it comes back and catches up': [`kill -9 ${daemon.pid}`],
  };

  const { uiUrl, client } = stack.temporal;
  const links = new UiLinks(uiUrl, client.namespace, steward.name);

  say();
  say(`Temporal UI  ${uiUrl}`);
  say(`  Blocked    ${links.list('Blocked')}`);
  say(`  Retrying   ${links.list('Retrying')}`);
  say(`Kubeconfig   ${stack.kubernetes.kubeconfig}`);
  say(`Logs         ${displayPath(daemon.spec.logFile)}`);
  say(`Simulated    ${simulated.join('; ')}. The rest is real, but the cluster has no nodes, so no pod runs.`);
  say();
  say('In another terminal:');
  say(`  ${commandLine('source', displayPath(environment))}`);
  for (const [title, commands] of Object.entries(tryThis)) {
    say();
    for (const line of [`# ${title}`, ...commands]) say(`  ${line}`);
  }
  say();
  const folder = displayPath(stack.workspace.dir);
  say(`Ready. Press Ctrl-C to stop. The state stays in ${folder} until you delete that folder.`);
}
