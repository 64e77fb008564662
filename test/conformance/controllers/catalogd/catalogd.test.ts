import { readFileSync } from 'node:fs';
import { z } from 'zod';
import { catalogImage } from '../../../../controllers/catalogd/node/demo.ts';
import { v1 } from '../../../../controllers/catalogd/v1.ts';
import { v1alpha1 } from '../../../../controllers/catalogd/v1alpha1.ts';
import { filesIn } from '../../../../infra/sandbox/images.ts';
import { startRegistry } from '../../../../infra/sandbox/stack/registry.ts';
import { crdOf } from '../../../../resources/crd.ts';
import { catalogHandle, CONTROLLERS } from '../../../support/catalogs.ts';
import { useWorld } from '../../../support/world.ts';
import { upstream, upstreamPath } from '../../upstream.ts';

const theirs = ({ api, kind }) => upstream(`catalogd/crds/${api}/${kind.group}_clustercatalogs.yaml`)[0];
/** Ours go into groups of their own, so that one API server can judge by both. */
const ourKind = ({ kind }) => ({ ...kind, group: `ours.${kind.group}` });
const world = useWorld({ crds: [v1alpha1, v1].flatMap((dialect) => [theirs(dialect), crdOf(ourKind(dialect), z)]) });
let steward, registry;

beforeAll(async () => {
  registry = await startRegistry(world.stack.workspace);
  steward = await world.startSteward({ args: CONTROLLERS });
});

/** What a schema's fields are, without the limits on their values. */
function fieldsOf({ type, properties = {}, items, required = [], enum: choices, default: fallback }) {
  const inner = Object.entries(properties).map(([name, schema]) => [name, fieldsOf(schema)]);
  return {
    type,
    choices,
    fallback,
    required: required.toSorted(),
    items: items && fieldsOf(items),
    inner: Object.fromEntries(inner),
  };
}

describe.each([v1alpha1, v1])('$api', (dialect) => {
  test("our CRD has upstream's names, columns, fields and defaults", () => {
    const [ours, upstreams] = [crdOf(dialect.kind, z), theirs(dialect)].map(({ spec: { names, scope, versions } }) => {
      const [{ name, schema, additionalPrinterColumns }] = versions;
      const { spec, status } = fieldsOf(schema.openAPIV3Schema).inner;
      return { ...names, listKind: undefined, scope, name, additionalPrinterColumns, spec, status };
    });
    expect(ours).toEqual(upstreams);
  });

  test("upstream's sample, pointed at a local registry, is served, fails, recovers and is deleted", async () => {
    const [sample] = upstream(`catalogd/samples/${dialect.api}-clustercatalog.yaml`);
    const repository = `${registry.host}/${dialect.api}/catalog`;
    const ref = (sample.spec.source.image.ref = `${repository}:latest`);
    const digest = await registry.crane.push(ref, catalogImage(await filesIn(upstreamPath('catalogd/test-catalog'))));
    await world.kubectl(['apply', '-f', '-'], sample);

    const catalog = catalogHandle(world, dialect, sample.metadata.name);
    const { spec } = await catalog.shows({ image: `${repository}@${digest}` });
    expect(spec).toMatchObject(sample.spec);
    const expected = readFileSync(upstreamPath('catalogd/test-catalog/expected_all.json'), 'utf8');
    expect((await catalog.from(steward)).text).toBe(expected);

    await catalog.setImage({ ref: `${repository}:missing` });
    await (dialect === v1
      ? catalog.has('Progressing', 'True', 'Retrying')
      : catalog.has('Unpacked', 'False', 'UnpackFailed'));
    await catalog.setImage({ ref });
    await catalog.settles('Converged');
    await catalog.delete();
    await catalog.vanishes();
  });
});

describe('our CRDs and upstream’s give the same verdict', () => {
  const HEX = 'a'.repeat(64);
  const alpha = (image) => [v1alpha1, { source: { type: 'image', image } }];
  const stable = (image, more) => [v1, { source: { type: 'Image', image }, ...more }];
  const ref = 'registry.example/catalog:latest';

  /** A dry run stores nothing, so nothing is pulled. */
  async function admits({ group, versions: [version] }, spec) {
    const body = { apiVersion: `${group}/${version}`, kind: 'ClusterCatalog', metadata: { name: 'trial' }, spec };
    const path = `/apis/${group}/${version}/clustercatalogs`;
    return world.api.connection.json({ method: 'POST', path, query: { dryRun: 'All' }, body }).then(
      () => true,
      (error) => (error.status === 422 ? false : Promise.reject(error)),
    );
  }

  const admitted = [
    [v1alpha1, undefined],
    ...['24h', '1d', '-5m', '30 minutes'].map((pollInterval) => alpha({ ref, pollInterval })),
    alpha({ ref: `catalog@sha256:${HEX}` }),
    ...[ref, 'localhost:5000/a/b_c:v1.0', `a.example/b:${'t'.repeat(127)}`, `a.example/b:v1@sha256:${HEX}`].map((one) =>
      stable({ ref: one }),
    ),
    stable({ ref, pollIntervalMinutes: 1 }, { priority: -(2 ** 31), availabilityMode: 'Unavailable' }),
  ];
  const refused = [
    alpha(undefined),
    alpha({ ref, pollInterval: 'daily' }),
    alpha({ ref: `catalog@sha256:${HEX}`, pollInterval: '1h' }),
    [v1, undefined],
    stable(undefined),
    ...['catalog:latest', 'a.example/b', 'localhost:5000/b', '-a.example/b:v1', 'a_b/c:v1', 'a.example/B:v1'].map(
      (one) => stable({ ref: one }),
    ),
    ...[':-v1', `:${'t'.repeat(128)}`, '@sha256:abc', `@sha256:${'g'.repeat(64)}`, `@256:${HEX}`].map((end) =>
      stable({ ref: `a.example/b${end}` }),
    ),
    stable({ ref: `a.example/${'b'.repeat(1000)}:v1` }),
    stable({ ref: `a.example/b@sha256:${HEX}`, pollIntervalMinutes: 1 }),
    stable({ ref, pollIntervalMinutes: 0 }),
    stable({ ref }, { priority: 2 ** 31 }),
    stable({ ref }, { availabilityMode: 'Off' }),
  ];

  test.each([
    [true, admitted],
    [false, refused],
  ])('admitted: %s', async (verdict, cases) => {
    for (const [dialect, spec] of cases) {
      const verdicts = [await admits(dialect.kind, spec), await admits(ourKind(dialect), spec)];
      expect({ spec, verdicts }).toEqual({ spec, verdicts: [verdict, verdict] });
    }
  });
});
