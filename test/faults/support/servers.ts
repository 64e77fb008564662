/** What can befall the stack's own servers. */
import { cpSync, rmSync } from 'node:fs';
import { clusterIdOf } from '../../../activities/kubernetes/namespaces.ts';
import { startKubernetes } from '../../../infra/sandbox/stack/kubernetes.ts';
import { eventually } from '../../support/eventually.ts';
import { scratchFolder } from '../../support/program.ts';
import { workspaceIn } from '../../support/workspace.ts';

export const idOf = ({ api }) => clusterIdOf(api, AbortSignal.timeout(30_000));

/** Runs the work while these processes are stopped by SIGSTOP. */
export async function whileFrozen(daemons, work) {
  const pids = daemons.map(({ pid }) => pid);
  for (const pid of pids) process.kill(pid, 'SIGSTOP');
  try {
    return await work();
  } finally {
    for (const pid of pids) process.kill(pid, 'SIGCONT');
  }
}

/** Runs the work after `kill -9` of these processes, and then starts them again, last first. */
export async function whileDead(daemons, work) {
  for (const daemon of daemons) await daemon.stop(0);
  try {
    await work?.();
  } finally {
    for (const daemon of daemons.toReversed()) await daemon.start();
  }
}

export function deleteDatabase({ database }) {
  for (const ending of ['', '-wal', '-shm']) rmSync(database + ending, { force: true });
}

export function isNotReady(steward, problem) {
  const answer = { status: 503, text: expect.stringContaining(problem) };
  return eventually(async () => expect(await steward.fetch('/readyz')).toEqual(answer));
}

export class Etcd {
  #stack;

  constructor(stack) {
    this.#stack = stack;
  }

  /** Moves the revision on, as the leases and Events of a busy cluster do. Gives the new one. */
  async advance(revisions = 1) {
    const put = () => this.#call('put', { key: btoa('/filler'), value: btoa('-') });
    await Promise.all(Array.from({ length: revisions - 1 }, put));
    return (await put()).header.revision;
  }

  async compact() {
    await this.#call('compaction', { revision: await this.advance(), physical: true });
  }

  /** Gives a function that restores it, with the restarts that Kubernetes asks for. */
  async snapshot() {
    const { workspace, kubernetes } = this.#stack;
    const [data, copy] = [workspace.path('etcd'), scratchFolder('snapshot')];
    await whileFrozen([kubernetes.etcd], () => cpSync(data, copy, { recursive: true }));
    return () =>
      whileDead([kubernetes.controllerManager, kubernetes.apiServer, kubernetes.etcd], () => {
        rmSync(data, { recursive: true });
        cpSync(copy, data, { recursive: true });
      });
  }

  async #call(verb, body) {
    const url = `${this.#stack.kubernetes.etcdUrl}/v3/kv/${verb}`;
    const response = await fetch(url, { method: 'POST', body: JSON.stringify(body) });
    if (!response.ok) throw new Error(`etcd refused the ${verb}: ${await response.text()}`);
    return response.json();
  }
}

/** Another Kubernetes, without a Temporal of its own. */
export async function startCluster(crds) {
  const workspace = workspaceIn(scratchFolder('second-cluster'));
  const kubernetes = await startKubernetes(workspace, crds);
  const stop = () => kubernetes.api.connection.close().then(() => workspace.stop());
  return { ...kubernetes, id: await idOf(kubernetes), stop };
}
