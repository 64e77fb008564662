import { z } from 'zod';
import { NodeVersion, ScalingGroup } from '../../../../controllers/constellation/kinds.ts';
import { crdOf } from '../../../../resources/crd.ts';
import { statusOf, useClouds } from '../../../support/constellation.ts';
import { useWorld } from '../../../support/world.ts';
import { upstream } from '../../upstream.ts';

const crd = ({ plural }) => upstream(`constellation/crd-${plural}.yaml`)[0];
const samples = ({ plural }) => upstream(`constellation/sample-${plural}.yaml`);
const world = useWorld({ crds: [ScalingGroup, NodeVersion].map(crd) });
const clouds = useClouds();
beforeAll(() => world.startSteward({ args: ['--controllers', 'scaling-group'], env: clouds.environment() }));

/** What decides whether a field is kept. Ours do not check the lengths and patterns of conditions. */
function fieldsOf({ type, enum: choices, required, items, properties }) {
  const inner = properties && Object.entries(properties).map(([name, one]) => [name, fieldsOf(one)]);
  return {
    type,
    choices,
    required: required?.toSorted(),
    items: items && fieldsOf(items),
    properties: inner && Object.fromEntries(inner),
  };
}

test.each([ScalingGroup, NodeVersion])("our CRD of $kind has upstream's names and fields", (kind) => {
  const [ours, theirs] = [crdOf(kind, z), crd(kind)].map(({ spec: { group, scope, names, versions } }) => ({
    group,
    scope,
    names: { ...names, listKind: undefined },
    versions: versions.map(({ name, subresources, schema }) => {
      const { spec, status } = fieldsOf(schema.openAPIV3Schema).properties;
      return { name, subresources, spec, status };
    }),
  }));
  expect(ours).toEqual(theirs);
});

test.each(samples(ScalingGroup))(
  '$metadata.name blocks on its placeholders, and is moved once they are filled in',
  async (sample) => {
    const cloud = sample.spec.groupId.startsWith('projects/') ? clouds.gcp : clouds.azure;
    const version = samples(NodeVersion).find(({ metadata }) => metadata.name === sample.spec.nodeImage);
    const image = version.spec.image.replaceAll(/[<>]/g, '');
    cloud.addImage(image);
    await world.kubectl(['apply', '-f', '-'], { ...version, spec: { image } });
    await world.kubectl(['apply', '-f', '-'], sample);
    const group = world.managed('scaling-group', ScalingGroup, { name: sample.metadata.name });
    await group.settles('Blocked', { reason: 'MalformedGroupId' });

    const groupId = cloud.addGroup('workers', { image: cloud.OLD });
    await group.patch({ spec: { groupId } });
    const { spec } = await group.reaches({ status: statusOf(image) });
    expect([cloud.imageOf(groupId), spec]).toEqual([image, { ...sample.spec, groupId }]);
  },
);
