/** What users go on doing while pods come and go. */
import http from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { NodeVersion } from '../../../controllers/constellation/kinds.ts';
import { eventually } from '../../support/eventually.ts';
import { get } from '../../support/http-get.ts';
import { createWorkload } from '../../support/keptn.ts';
import { CATALOG_URL } from './installation.ts';
import { MINUTES } from './pods.ts';

export const NOTHING_FAILED = { lostEdits: [], failedRequests: [] };

const MIN_ROUNDS = 4;

const lands = (check) => eventually(check, 2 * MINUTES);

/**
 * Makes edits and requests a catalog until the disruption has ended, and then waits for each edit to take effect.
 * Returns the edits that never did, and the requests that failed.
 */
export async function duringTraffic(installation, disruption = async () => {}) {
  const workloads = await workloadStream(installation.world);
  const edits = [[500, workloads.edit], ...editsOfOtherRoles(installation).map((edit) => [2000, edit])];
  let lostEdits;
  const failedRequests = await duringRequests(async () => (lostEdits = await repeatDuring(disruption, edits)));
  await workloads.land().catch((error) => lostEdits.push(error.message));
  return { lostEdits, failedRequests };
}

/** Returns the failures of two clients that never retry. One opens a connection for each request, and one keeps it alive. */
export function duringRequests(disruption, { keepAlive = true } = {}) {
  const agent = new http.Agent({ keepAlive });
  const clients = [false, agent].map((one) => [20, () => requestCatalog(one)]);
  return repeatDuring(disruption, clients).finally(() => agent.destroy());
}

/** Repeats each action, with its pause in between, until the disruption has ended. Returns their errors. */
async function repeatDuring(disruption, actions) {
  const failures = [];
  const ended = new AbortController();
  const streams = actions.map(async ([pause, action]) => {
    for (let round = 0; round < MIN_ROUNDS || !ended.signal.aborted; round++) {
      await action(round).catch((error) => failures.push(error.code ?? error.message));
      await sleep(pause);
    }
  });
  try {
    await disruption();
  } finally {
    ended.abort();
    await Promise.all(streams);
  }
  return failures;
}

async function requestCatalog(agent) {
  const { status, text } = await get(`${CATALOG_URL}/catalogs/demo/api/v1/all`, {
    agent,
    signal: AbortSignal.timeout(MINUTES),
  });
  if (status !== 200 || !text.includes('greeter.v1.0.0')) throw new Error(`HTTP ${status}: ${text.slice(0, 200)}`);
}

/** Each workload is edited only once, so that no later edit can make up for one that was lost. */
async function workloadStream(world) {
  const namespace = await world.namespace();
  const workloads = [];
  return {
    edit: async (round) => {
      workloads.push(await createWorkload(world, namespace, `app-${round}`));
      await workloads[round - 2]?.patch({ spec: { version: '2' } });
    },
    async land() {
      for (const workload of workloads) {
        await lands(async () => {
          const { spec, status } = await workload.get();
          expect([workload.id, status?.currentVersion]).toEqual([workload.id, spec.version]);
          expect(await workload.version(spec.version).get()).toBeDefined();
        });
      }
    },
  };
}

/** An edit for each role that acts outside the cluster. Each waits for its effect, so that the next cannot hide a loss. */
function editsOfOtherRoles({ world, examples }) {
  const simulated = (name) => examples.simulated.find((one) => one.name.includes(name));
  const other = (current, ...values) => values.find((value) => value !== current);

  const cloud = async () => {
    const launched = () => simulated('AWS').simulator.imageOf('workers');
    const image = other(launched(), 'ami-00000002', 'ami-00000003');
    await world.handle(NodeVersion, { name: 'aws' }).patch({ spec: { image } });
    await lands(() => expect(launched()).toBe(image));
  };
  const cloudFoundry = async () => {
    const droplet = () => simulated('CF API').state()['droplet-1'];
    const latestImage = other(droplet(), 'registry.example/billing:stack-2', 'registry.example/billing:stack-3');
    await examples.managed('kpack-image/cf-workloads/billing').patchStatus({ latestImage });
    await lands(() => expect(droplet()).toBe(latestImage));
  };
  const helm = async () => {
    const instance = examples.managed('bundle-instance/greeter');
    const installed = async () => (await instance.get()).status.installedBundleName;
    const bundleName = other(await installed(), 'greeter-v1', 'greeter-v2');
    await instance.patch({ spec: { bundleName } });
    await lands(async () => expect(await installed()).toBe(bundleName));
  };
  const registry = async () => {
    const catalog = examples.managed('cluster-catalog-v1/demo');
    const resolved = async () => (await catalog.get()).status.resolvedSource.image.ref;
    const [before, { spec }] = [await resolved(), await catalog.get()];
    const ref = other(spec.source.image.ref, 'registry.example/catalog:latest', 'registry.example/catalog:v2');
    await catalog.patch({ spec: { source: { image: { ref } } } });
    await lands(async () => expect(await resolved()).not.toBe(before));
  };
  return [cloud, cloudFoundry, helm, registry];
}
