/** An edit and a new resource beside trouble elsewhere, against their time on a quiet system. Temporal has no fairness. */
import { setTimeout as sleep } from 'node:timers/promises';
import { catalogImage } from '../../../controllers/catalogd/node/demo.ts';
import { v1 } from '../../../controllers/catalogd/v1.ts';
import { NodeVersion, ScalingGroup } from '../../../controllers/constellation/kinds.ts';
import { startRegistry } from '../../../infra/sandbox/stack/registry.ts';
import { createCatalog } from '../../support/catalogs.ts';
import { RegistryProxy } from '../../support/registry-proxy.ts';
import { hangWebhook, HUGE_METADATA, refuseVersions, untilCounted } from '../../support/troubles.ts';
import { Fleet, WORKLOADS } from '../fleet.ts';
import { imageOf, withAws } from '../groups.ts';
import { atMost, percentile } from '../report.ts';
import { timed, withRig } from '../rig.ts';

/** Between samples. With it, they span more than a webhook's timeout, and stay under the cloud's rate limit. */
const GAP = 500;

/**
 * Each case gives the `fleet` that is timed, and `begin`, which starts the trouble and may give a function that ends it.
 * `prepare` runs before each sample.
 */
const CASES = {
  async 'a webhook hangs for 30'(rig, size) {
    const troubled = await Fleet.open(rig, 'troubled');
    async function begin() {
      const webhook = await hangWebhook(rig, troubled.namespace);
      await troubled.add(size(30));
      while (webhook.waiting.size === 0) await sleep(10);
      return webhook.restore;
    }
    return { controller: 'keptn-workload', others: [troubled], begin };
  },

  async 'a policy refuses 300'(rig, size) {
    const troubled = await Fleet.open(rig, 'troubled');
    async function begin() {
      await refuseVersions(rig, troubled.namespace);
      await troubled.add(size(300));
      await untilCounted(rig, 'StewardPhase = "Retrying"', size(300));
    }
    return { controller: 'keptn-workload', others: [troubled], begin };
  },

  async 'the cloud answers 500 for 200'(rig, size, aws) {
    for (const release of [1, 2]) {
      await rig.add(NodeVersion, { metadata: { name: `v${release}` }, spec: { image: imageOf(release) } });
    }
    const ids = new Map();
    const idOf = (name) => ids.get(name) ?? ids.set(name, aws.addGroup(name, { image: imageOf(1) })).get(name);
    const shapeOf = (releaseAt) => ({
      kind: ScalingGroup,
      spec: (version, name) => ({ nodeImage: `v${releaseAt(version)}`, groupId: idOf(name) }),
      shows: ({ status }, version) => status?.imageReference === imageOf(releaseAt(version)),
    });
    const troubled = await Fleet.open(
      rig,
      'troubled',
      shapeOf(() => 2),
    );
    async function begin() {
      aws.inject({ match: ({ body }) => body.includes('troubled'), reply: { status: 500 }, times: Infinity });
      await troubled.add(size(200));
      await untilCounted(rig, 'StewardPhase = "Retrying"', size(200));
    }
    return { controller: 'scaling-group', shape: shapeOf((version) => version), others: [troubled], begin };
  },

  async 'one has 1.1 MB'(rig) {
    const spec = (version) => ({ ...WORKLOADS.spec(version), metadata: HUGE_METADATA });
    const troubled = await Fleet.open(rig, 'troubled', { ...WORKLOADS, spec });
    async function begin() {
      await troubled.grow(1);
      let editing = true;
      const edits = (async () => {
        while (editing) await troubled.edit(troubled.names[0]).then(() => sleep(1000));
      })();
      return () => ((editing = false), edits);
    }
    return { controller: 'keptn-workload', others: [troubled], begin };
  },

  async 'a registry sends a byte a second'(rig) {
    const { host, crane } = await startRegistry(rig.stack.workspace);
    const slow = await new RegistryProxy(host).listen();
    let [digest, pushes, troubled] = [undefined, 0, false];

    // Each sample needs content that the store lacks. In trouble, another catalog is already pulling it.
    async function prepare() {
      const name = `catalog-${++pushes}`;
      digest = await crane.push(`${host}/shared:${name}`, catalogImage({ 'all.json': JSON.stringify({ name }) }));
      if (!troubled) return;
      const trickling = slow.inject({ match: /GET .*blobs/, after: 1, times: 1, effect: 'trickle' });
      await createCatalog(rig, v1, name, { ref: `${slow.host}/shared@${digest}` });
      await trickling;
    }
    const shape = {
      kind: v1.kind,
      spec: () => ({ source: { type: 'Image', image: { ref: `${host}/shared@${digest}` } } }),
      shows: ({ status }) => status?.resolvedSource?.image?.ref.endsWith(digest),
    };
    const begin = async () => ((troubled = true), () => slow.close());
    return { controller: 'cluster-catalog-v1', shape, others: [], prepare, begin };
  },
};

async function sample(fleet, count, { prepare, gap }) {
  const times = { 'new resource': [], edit: [] };
  const steps = { 'new resource': () => fleet.grow(1), edit: () => fleet.edit(fleet.names.at(-1)) };
  for (let round = 0; round < count; round++) {
    for (const [what, step] of Object.entries(steps)) {
      await prepare?.();
      await sleep(gap);
      times[what].push(await timed(step));
    }
  }
  return times;
}

async function measureCase(name, tiny, rig, aws) {
  const [warmUp, samples, gap] = tiny ? [0, 1, 0] : [5, 20, GAP];
  const { controller, shape, others, prepare, begin } = await CASES[name](rig, (count) => (tiny ? 2 : count), aws);
  await rig.startSteward({ args: ['--controllers', controller], env: aws.environment });
  const fleet = await Fleet.open(rig, 'healthy', shape);
  try {
    await sample(fleet, warmUp, { prepare, gap });
    const quiet = await sample(fleet, samples, { prepare, gap });
    const end = await begin();
    const beside = await sample(fleet, samples, { prepare, gap });
    await end?.();

    return Object.keys(quiet).flatMap((what) => {
      const [usual, median, worst] = [
        percentile(quiet[what], 0.5),
        percentile(beside[what], 0.5),
        Math.max(...beside[what]),
      ];
      return [
        [`${name}: ${what}, quiet, p50, ms`, usual],
        [`${name}: ${what}, p50 / quiet`, median / usual, atMost(3)],
        [`${name}: ${what}, the worst, ms`, worst],
      ];
    });
  } finally {
    for (const one of [fleet, ...others]) one.close();
  }
}

export async function measure(tiny) {
  const rows = [];
  for (const name of Object.keys(CASES)) {
    rows.push(...(await withRig((rig) => withAws((aws) => measureCase(name, tiny, rig, aws)), { temporal: 'unfair' })));
  }
  return rows;
}
