import { existsSync, readFileSync } from 'node:fs';
import { z } from 'zod';
import { KeptnConfig, KeptnWorkload, KeptnWorkloadVersion } from '../../../../controllers/keptn/kinds.ts';
import { traceContext } from '../../../../controllers/keptn/node/trace-context.ts';
import { resourceName } from '../../../../controllers/keptn/version.ts';
import { Simulator } from '../../../../infra/sandbox/simulators/simulator.ts';
import { crdOf } from '../../../../resources/crd.ts';
import { nameProblem } from '../../../../resources/object.ts';
import { createWorkload } from '../../../support/keptn.ts';
import { useWorld } from '../../../support/world.ts';
import { shapeOf, upstream, upstreamPath } from '../../upstream.ts';

const crd = ({ plural }) => upstream(`keptn/crd-${plural}.yaml`)[0];
const world = useWorld({ crds: [KeptnWorkload, KeptnWorkloadVersion, KeptnConfig].map(crd) });
beforeAll(() => world.startSteward({ args: ['--controllers', 'keptn-workload'] }));

test.each([KeptnWorkload, KeptnWorkloadVersion])(
  "our CRD of $kind has upstream's names, columns and fields",
  (kind) => {
    const [ours, theirs] = [crdOf(kind, z), crd(kind)].map(({ spec }) => {
      const { schema, additionalPrinterColumns } = spec.versions.find(({ name }) => name === 'v1');
      const { properties } = shapeOf(schema.openAPIV3Schema);
      const columns = additionalPrinterColumns.filter(({ name }) => name !== 'Age');
      return { ...spec.names, listKind: undefined, columns, spec: properties.spec, status: properties.status };
    });
    expect(ours).toEqual(theirs);
  },
);

test("upstream's sample workload gets its version, which is restored and goes with it", async () => {
  const [sample] = upstream('keptn/sample-keptnworkload-v1.yaml');
  await world.kubectl(['apply', '-f', '-'], sample);
  const { name } = sample.metadata;
  const workload = world.managed('keptn-workload', KeptnWorkload, { namespace: 'default', name });
  const version = world.handle(KeptnWorkloadVersion, { namespace: 'default', name: `${name}-${sample.spec.version}` });

  await workload.reaches({ status: { currentVersion: sample.spec.version } });
  expect((await version.get()).spec).toEqual({ ...sample.spec, workloadName: name });
  await version.delete();
  await version.reaches({ spec: sample.spec });
  await workload.delete();
  await version.vanishes();
});

test("upstream's sample version is brought in line, and keeps its trace ID", async () => {
  const [sample] = upstream('keptn/sample-keptnworkloadversion-v1.yaml');
  const version = await world.add(KeptnWorkloadVersion, {
    ...sample,
    metadata: { ...sample.metadata, namespace: 'default' },
  });
  await createWorkload(world, 'default', 'some-keptn-workload', { version: 'version' });
  const { spec } = await version.reaches({ spec: { app: 'shop', traceId: sample.spec.traceId } });
  expect(spec.preDeploymentTasks).toBeUndefined();
});

test("a KeptnConfig under upstream's CRD directs the CloudEvent", async () => {
  class Receiver extends Simulator {
    handle = () => ({ status: 200 });
  }
  const receiver = await new Receiver().listen();
  const metadata = { namespace: await world.namespace('keptn-system'), name: 'config' };
  await world.add(KeptnConfig, { metadata, spec: { cloudEventsEndpoint: receiver.url } });
  await (await createWorkload(world, 'default', 'invalid', { version: '1+1' })).settles('Blocked');
  await receiver.close();
  expect(receiver.calls).toMatchObject([{ headers: { 'ce-type': 'Create WorkloadVersion.Failed' } }]);
});

// Recorded results of Keptn's own code, where the folder comes with them.
const vectorsFile = upstreamPath('../contracts/vectors.json');
const vectors = existsSync(vectorsFile) && JSON.parse(readFileSync(vectorsFile, 'utf8'));
if (vectors) {
  test.each(vectors.resourceName)("name %# is Keptn's", ({ input, expected, validKubernetesName = true }) => {
    expect(resourceName(input.maxLen, input.minPartLen, input.parts)).toBe(expected);
    expect(nameProblem(expected) === undefined).toBe(validKubernetesName);
  });

  test.each(vectors.traceContext)("trace context %# is Keptn's", ({ input, expected }) => {
    expect(traceContext(input)).toEqual(expected);
  });
}
