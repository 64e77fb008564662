import { Image } from '../../../../controllers/kpack/kinds.ts';
import { eventually } from '../../../support/eventually.ts';
import { createApp, NEW, useCloudFoundry } from '../../../support/kpack.ts';
import { useWorld } from '../../../support/world.ts';
import { upstream } from '../../upstream.ts';

const world = useWorld({ crds: [] });
const cf = useCloudFoundry();

beforeAll(async () => {
  await world.namespace('cf-workloads');
  await world.startSteward({ args: ['--controllers', 'kpack-image'], env: cf.environment });
});

// One Steward sees both, as when kpack is upgraded. The newer CRD names a conversion webhook that does not run here,
// so only its preferred version can be read.
describe.each([
  ['crd-kpack-image-v1alpha1-only.yaml', 'v1alpha1', ['sample-image-v1alpha1-git.yaml']],
  ['crd-kpack-image.yaml', 'v1alpha2', ['sample-image-v1alpha2-git.yaml', 'sample-image-v1alpha2-cache.yaml']],
])('under %s', (file, version, samples) => {
  const kind = { ...Image, versions: [version] };
  const [crd] = upstream(`cloudfoundry/${file}`);

  beforeAll(async () => {
    await world.kubectl(['create', '-f', '-'], crd);
    await eventually(() => Array.fromAsync(world.api.pages(kind, {})));
  });
  afterAll(() => world.kubectl(['delete', '-f', '-'], crd));

  test.each(samples.flatMap((sample) => upstream(`cloudfoundry/${sample}`)))(
    'a rebase of $metadata.name is rolled out, and its spec is kept',
    async ({ spec }) => {
      const app = await createApp(world, cf, { kind, spec });
      await app.rebase();
      const image = await app.rollsOut();
      expect([await app.sets[0].image(), app.dropletImage()]).toEqual([NEW, NEW]);
      expect(image.spec).toEqual(spec);
      expect(app.image.writes().map(({ objectRef }) => objectRef.apiVersion)).toEqual([version]);
    },
  );
});
