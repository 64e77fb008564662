import path from 'node:path';
import { ensureTools } from '../../../cli/bootstrap/tools.js';
import { clusterCatalogV1 } from '../../../controllers/catalogd/cluster-catalog-v1.controller.ts';
import { clusterCatalog } from '../../../controllers/catalogd/cluster-catalog.controller.ts';
import { steward } from '../../../controllers/index.ts';
import { clusterExtension } from '../../../controllers/operator-controller/cluster-extension.controller.ts';
import { startRegistry } from '../../../infra/sandbox/stack/registry.ts';
import { sweep, useStack } from '../../../infra/testing/index.ts';
import { crdsOf } from '../../../workers/program/crds.ts';
import { useClouds } from '../../support/constellation.ts';
import { Extensions } from '../../support/extensions.ts';
import { useCloudFoundry } from '../../support/kpack.ts';
import { ROOT } from '../../support/program.ts';
import { OLM_NAMESPACE } from '../../support/take-over.ts';
import { World } from '../../support/world.ts';
import { extensionScript, takeOverScript } from '../support/extension-scenarios.ts';
import { isAwsWrite } from '../support/rollout.ts';
import * as scripts from '../support/sweep-scenarios.ts';

const ALL = process.env.FAULTS === 'all';
const seed = Number(process.env.FAULTS_SEED ?? 1);
/** How many writes each fault strikes. Helm makes many, and each of its reruns takes many seconds. */
const [SAMPLE, HELM_SAMPLE] = ALL ? [Infinity, 12] : [1, 2];
/** The other three faults each cost an extension's sweep a restart, or several more clean runs. */
const EXTENSION = ALL ? { sample: HELM_SAMPLE } : { sample: HELM_SAMPLE, faults: ['failed', 'unanswered'] };

const { aws, gcp, azure, all: clouds } = useClouds();
const cf = useCloudFoundry();
const world = {};

const stack = useStack({
  program: path.join(ROOT, 'cli/main.ts'),
  args: ['--controllers', steward.controllers.map(({ name }) => name).join()],
  crds: crdsOf([clusterExtension]),
  async env() {
    const { workspace } = stack.servers;
    for (const name of ['cf-workloads', OLM_NAMESPACE]) await stack.kubectl(['create', 'namespace', name]);
    const { host, crane } = await startRegistry(workspace);
    const catalogAddress = `127.0.0.1:${await workspace.ports.take('catalogs')}`;
    const push = (name, imageOf) => Promise.all([1, 2, 3].map((n) => crane.push(`${host}/${name}:${n}`, imageOf(n))));
    const extensions = new Extensions(Object.assign(new World(), { stack: stack.servers }));
    extensions.registry = { host, crane };
    Object.assign(world, { host, push, extensions, catalogUrl: `http://${catalogAddress}` });

    return {
      ...Object.assign({}, cf.environment, ...clouds.map(({ environment }) => environment)),
      CF_API_HOST: await stack.tap(cf.url),
      AWS_ENDPOINT_URL: await stack.tap(aws.url, { isWrite: isAwsWrite }),
      STEWARD_GCP_ENDPOINT: await stack.tap(gcp.url),
      STEWARD_AZURE_ENDPOINT: await stack.tap(azure.url),
      STEWARD_CATALOG_ADDRESS: catalogAddress,
      STEWARD_CLOUD_RATE_LIMIT: '100',
      STEWARD_HELM_PROGRAM: (await ensureTools(['helm'])).helm,
      // A revision that a dead Helm left pending is waited out for this long.
      STEWARD_HELM_TIMEOUT: '20s',
      STEWARD_HELM_CONCURRENCY: '12',
    };
  },
});

const awsVersions = (groupId) => aws.templateOf(groupId).versions.map((one) => one.LaunchTemplateData.ImageId);
const gcpTemplates = (_, name) =>
  Object.values(gcp.state.templates)
    .filter((template) => template.name.includes(name))
    .map(({ properties }) => properties.disks[0].initializeParams.sourceImage);

test.each(
  [
    ['keptn-workload', scripts.keptnScript(stack), /POST .*keptnworkloadversions/],
    ['kpack-image', scripts.kpackScript(stack, cf), /PATCH \/v3\/droplets/],
    ['scaling-group on AWS', scripts.scalingScript(stack, aws, awsVersions), /CreateLaunchTemplateVersion[^]*Modify/],
    ['scaling-group on GCP', scripts.scalingScript(stack, gcp, gcpTemplates), /instanceTemplates[^]*setInstanceTemp/],
    ['scaling-group on Azure', scripts.scalingScript(stack, azure, () => []), /PATCH .*virtualMachineScaleSets/],
    ['cluster-catalog', scripts.catalogScript(stack, clusterCatalog, world), /delete: PATCH .*clustercatalogs/],
    ['cluster-catalog-v1', scripts.catalogScript(stack, clusterCatalogV1, world), /delete: PATCH .*clustercatalogs/],
    ['bundle', scripts.bundleScript(stack, world), /POST .*configmaps[^]*DELETE .*configmaps/],
    ['bundle-instance', scripts.instanceScript(stack, world), /PUT .*secrets\/sh\.helm/, { sample: HELM_SAMPLE }],
    ['cluster-extension', extensionScript(stack, world), /change: .*secrets\/sh\.helm/, EXTENSION],
    [
      'cluster-extension after OLM',
      takeOverScript(stack, world),
      /-system\/secrets\/sh\.helm[^]*DELETE .*olmv1-system\/secrets/,
      { ...EXTENSION, stages: ['create'] },
    ],
  ].map(([name, script, seen, options]) => ({ name, script, seen, options })),
)(
  '$name ends as a clean run does, whatever befalls a write',
  async ({ name, script, seen, options }) => {
    const { writes, tried, missed } = await sweep(stack, script, { sample: SAMPLE, seed, timeout: 90_000, ...options });
    process.stdout.write(`${name}: ${writes.length} writes, ${tried} faults tried, ${missed} missed\n`);
    expect(writes.join('\n')).toMatch(seen);
    expect(tried).toBeGreaterThan(missed);
  },
  30 * 60_000,
);
