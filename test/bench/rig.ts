/** The stack of one run, and the contenders that take turns on it. */
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pidusage from 'pidusage';
import { ensureTools } from '../../cli/bootstrap/tools.js';
import { FAST_START, node } from '../support/program.ts';
import { World } from '../support/world.ts';
import { currentVersion } from './versions.ts';

/** Each contender sees only the objects that carry its name in this label. */
export const CONTENDER = 'contender';

/** The informer counts at the best of these. */
export const CONCURRENCIES = [4, 16, 64];

/** Temporal publishes its counters once a second. */
const METRICS_LAG = 1500;

/** Each version of Steward needs a rig of its own, or it would take over the other one's workflows. */
export async function withRig(action, { temporal, version = currentVersion() } = {}) {
  const rig = Object.assign(new Rig(), { version });
  try {
    await rig.start('bench', undefined, temporal);
    return await action(rig);
  } finally {
    await rig.stop();
  }
}

class Rig extends World {
  #peers = 0;

  startSteward(options = {}) {
    return super.startSteward({ ...options, ...this.version, env: { ...this.version.env, ...options.env } });
  }

  /** Runs `steward` as a user's shell would, and returns what it printed. */
  async command(...args) {
    const env = { KUBECONFIG: this.stack.kubernetes.kubeconfig, TEMPORAL_ADDRESS: this.stack.temporal.address };
    const { code, stdout, stderr } = await node([this.version.main, ...args], env);
    if (code !== 0) throw new Error(`steward ${args.join(' ')} failed: ${stderr}`);
    return stdout;
  }

  steward(controllers, { roles, ...options } = {}) {
    const args = ['--controllers', controllers, '--selector', `${CONTENDER}=steward`];
    return this.startSteward({ args: roles ? [...args, '--roles', roles] : args, ...options });
  }

  /** What Temporal Cloud would bill for this, by the server's own `action` counter. */
  async actionsOf(work) {
    const billed = async () => {
      await sleep(METRICS_LAG);
      const lines = (await (await fetch(this.stack.temporal.metricsUrl)).text()).split('\n');
      const series = lines.filter((line) => line.startsWith('action{') && line.includes('namespace="default"'));
      return series.reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
    };
    const before = await billed();
    await work();
    return (await billed()) - before;
  }

  /** The informer, with the least possible workflow between its queue and its passes. */
  bareTemporal(controller, { nodeFlags, env } = {}) {
    return this.informer('bare', controller, 64, { ...env, TEMPORAL_ADDRESS: this.stack.temporal.address }, nodeFlags);
  }

  async informer(name, controller, concurrency, env, nodeFlags = []) {
    const program = path.join(import.meta.dirname, 'peers/informer-main.ts');
    const daemon = this.stack.workspace.daemon({
      name: `informer-${++this.#peers}`,
      command: [process.execPath, ...nodeFlags, program, controller, `${CONTENDER}=${name}`, `${concurrency}`],
      env: { ...FAST_START, KUBECONFIG: this.stack.kubernetes.stewardKubeconfig, ...env },
      ready: () => daemon.log().includes('listed'),
    });
    await daemon.start();
    return { daemon, kill: () => daemon.stop(0) };
  }

  /** kube-controller-manager's Deployment controller alone: unthrottled, with its default workers and lease. */
  async go(...moreFlags) {
    const { 'kube-controller-manager': program } = await ensureTools(['kube-controller-manager']);
    const flags = ['--controllers=deployment', '--secure-port=0', '--kube-api-qps=10000', '--kube-api-burst=10000'];
    const daemon = this.stack.workspace.daemon({
      name: `go-${++this.#peers}`,
      command: [program, `--kubeconfig=${this.stack.kubernetes.stewardKubeconfig}`, ...flags, ...moreFlags],
      ready: () => /acquire leader lease/.test(daemon.log()),
    });
    await daemon.start();
    return { daemon, kill: () => daemon.stop(0) };
  }
}

export async function residentMiB({ daemon }) {
  return (await pidusage(daemon.pid)).memory / 2 ** 20;
}

/** The processor time that it has used, in milliseconds. */
export async function processorTime({ pid }) {
  return (await pidusage(pid)).ctime;
}

/** Milliseconds. */
export async function timed(action) {
  const start = performance.now();
  await action();
  return performance.now() - start;
}
