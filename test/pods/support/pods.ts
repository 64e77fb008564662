import { eventually } from '../../support/eventually.ts';

export const MINUTES = 60_000;

export const isReady = ({ metadata, status }) =>
  !metadata.deletionTimestamp && status.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True');

/** The pods of one namespace, as kubectl shows them. */
export class Pods {
  constructor(world, namespace) {
    Object.assign(this, { world, namespace });
  }

  kubectl(args, input) {
    return this.world.kubectl(['--namespace', this.namespace, ...args], input);
  }

  /** Creates the namespace, in which the API server refuses pods that do not meet the `restricted` level. */
  async restrict() {
    await this.world.namespace(this.namespace);
    await this.kubectl(['label', 'namespace', this.namespace, 'pod-security.kubernetes.io/enforce=restricted']);
  }

  async list(role) {
    const selector = role ? ['--selector', `app.kubernetes.io/component=${role}`] : [];
    return JSON.parse(await this.kubectl(['get', 'pods', ...selector, '-o', 'json'])).items;
  }

  async get({ metadata }) {
    return JSON.parse(await this.kubectl(['get', 'pod', metadata.name, '-o', 'json']));
  }

  exec({ metadata }, ...command) {
    return this.kubectl(['exec', metadata.name, '--', ...command]);
  }

  /** The lines that the current containers have written. */
  async logs() {
    const pods = await this.list();
    const logs = await Promise.all(pods.map(({ metadata }) => this.kubectl(['logs', metadata.name])));
    return logs.flatMap((log) => log.split('\n').filter(Boolean));
  }

  /** Prints each pod's working set, as the kubelet counts it, and the peak resident memory of its program. */
  async printMemory() {
    const lines = (await this.list()).map(async (pod) => {
      const cgroup = ['stat', 'usage_in_bytes'].map((name) => `/sys/fs/cgroup/memory/memory.${name}`);
      const text = await this.exec(pod, 'cat', '/proc/1/status', ...cgroup);
      const [usage, inactive, peak] = [/^(\d+)$/m, /^total_inactive_file (\d+)/m, /^VmHWM:\s*(\d+)/m].map(
        (pattern) => pattern.exec(text)[1],
      );
      const [workingSet, resident] = [usage - inactive, peak * 1024].map((bytes) => Math.round(bytes / 2 ** 20));
      return `${pod.metadata.name}: working set ${workingSet} MiB, peak resident ${resident} MiB`;
    });
    console.log((await Promise.all(lines)).join('\n'));
  }

  /** The names of the pods whose container has been restarted. */
  async restarted() {
    const pods = (await this.list()).filter(({ status }) => status.containerStatuses[0].restartCount > 0);
    return pods.map(({ metadata }) => metadata.name);
  }

  /** Waits until every Deployment has rolled out, and there are this many pods, all of them ready. */
  async areReady(count) {
    await this.explaining(async () => {
      await this.kubectl(['rollout', 'status', 'deployments', '--timeout=4m']);
      await eventually(
        async () => expect((await this.list()).map(isReady)).toEqual(Array(count).fill(true)),
        2 * MINUTES,
      );
    });
  }

  /** Adds the state of the pods to the error of an action, because a timeout says nothing about its cause. */
  async explaining(action) {
    try {
      return await action();
    } catch (error) {
      const reports = [
        ['get', 'pods'],
        ['events', '--types=Warning'],
        ['logs', '--selector=app.kubernetes.io/name', '--prefix', '--tail=5', '--ignore-errors'],
      ];
      const texts = await Promise.all(reports.map((args) => this.kubectl(args).catch(String)));
      throw new Error([error.message, ...texts].join('\n'));
    }
  }

  /**
   * Has the kernel kill a pod's program for lack of memory. The container is filled with processes that are each
   * smaller than the program, and the kernel chooses the largest.
   */
  async exhaustMemory(pod) {
    const { restartCount } = pod.status.containerStatuses[0];
    const fill = 'for _ in $(seq 40); do dd if=/dev/zero bs=40M count=1 | sleep 60 & done; wait';
    await expect(this.exec(pod, 'sh', '-c', fill)).rejects.toThrow('exit code 137');
    await eventually(async () =>
      expect((await this.get(pod)).status.containerStatuses[0]).toMatchObject({
        restartCount: restartCount + 1,
        lastState: { terminated: { reason: 'OOMKilled' } },
      }),
    );
  }
}
