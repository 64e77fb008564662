import { readRegistrySettings } from '../../../../activities/registry/settings.ts';
import { SERVED } from '../../../../controllers/catalogd/catalog.ts';
import * as v1 from '../../../../controllers/catalogd/v1.ts';
import * as alpha from '../../../../controllers/catalogd/v1alpha1.ts';
import { steward } from '../../../../controllers/index.ts';
import { HOUR, MINUTE, SECOND } from '../../../../resources/duration.ts';
import { configure } from '../../../../workers/config/configure.ts';
import { readEnvironment } from '../../../../workers/config/environment.ts';

const NOW = Date.parse('2026-01-05T09:30:00Z');
const IMAGE = 'registry.example/catalog@sha256:1';
const settings = { url: 'http://catalogs.example' };
const stored = (image) => ({ type: 'stored', image, base: `${settings.url}/catalogs/demo` });

/** A catalog as a successful pass at `NOW` leaves it. */
function unpacked(catalogApi, image) {
  const catalog = {
    metadata: { name: 'demo', generation: 1, annotations: { [SERVED]: IMAGE } },
    spec: { availabilityMode: 'Available', source: { image: { ref: 'registry.example/catalog:latest', ...image } } },
  };
  return { ...catalog, status: catalogApi.statusFor(stored(IMAGE), catalog, NOW) };
}

test.each([
  ['1h30m', 90 * MINUTE],
  ['1.5h', 90 * MINUTE],
  ['.5h', 30 * MINUTE],
  ['+5m', 5 * MINUTE],
  ['1d', 24 * HOUR],
  ['2w', 14 * 24 * HOUR],
  ['1 Hour 30 minutes', 90 * MINUTE],
  ['2500ms', 2500],
  ['10ms', SECOND],
  ['1μs', SECOND],
  ['0', undefined],
  ['0s', undefined],
  ['-5m', undefined],
  [undefined, undefined],
])('a poll interval of %j is %j', (text, expected) => {
  expect(alpha.pollInterval({ spec: { source: { image: { pollInterval: text } } } })).toBe(expected);
});

describe.each([
  ['v1alpha1', alpha.v1alpha1, alpha.isCurrent],
  ['v1', v1.v1, v1.isCurrent],
])('a %s catalog that is not polled', (_, catalogApi, isCurrent) => {
  const catalog = unpacked(catalogApi);
  const withMetadata = (changes) => ({ ...catalog, metadata: { ...catalog.metadata, ...changes } });
  const failed = { type: 'failed', failure: { stage: 'pull', message: 'down' } };

  test('stays current', () => expect(isCurrent(catalog, settings, NOW + 1000 * HOUR)).toBe(true));

  test.each([
    ['a change of its spec', withMetadata({ generation: 2 }), settings],
    ['a move from upstream, which leaves no annotation', withMetadata({ annotations: undefined }), settings],
    [
      'a crash between the annotation and the status',
      withMetadata({ annotations: { [SERVED]: `${IMAGE}2` } }),
      settings,
    ],
    ['a failure', { ...catalog, status: catalogApi.statusFor(failed, catalog, NOW) }, settings],
    ['a change of the URL', catalog, { url: 'http://elsewhere.example' }],
  ])('is pulled again after %s', (_cause, changed, current) => {
    expect(isCurrent(changed, current, NOW)).toBe(false);
  });
});

describe('a v1alpha1 poll', () => {
  const catalog = unpacked(alpha.v1alpha1, { pollInterval: '100s' });

  test('counts from the last attempt, with up to a hundredth as jitter', () => {
    expect([0, 0.999].map((random) => alpha.timeUntilPoll(catalog, NOW + 40 * SECOND, random))).toEqual([
      60_000, 60_999,
    ]);
  });

  test('is due after the interval, and at once if the last attempt lies far in the future', () => {
    const currentAt = (offset) => alpha.isCurrent(catalog, settings, NOW + offset);
    expect([99_999, 100_000, -SECOND, -HOUR].map(currentAt)).toEqual([true, false, true, false]);
  });
});

test('lastUnpacked moves only with the digest', () => {
  const after = (image) => v1.v1.statusFor(stored(image), unpacked(v1.v1), NOW + HOUR).lastUnpacked;
  expect([IMAGE, 'mirror.example/catalog@sha256:1', `${IMAGE}2`].map(after)).toEqual([
    '2026-01-05T09:30:00Z',
    '2026-01-05T09:30:00Z',
    '2026-01-05T10:30:00Z',
  ]);
});

test('a v1 cleanup that fails says why, and no longer claims to serve', () => {
  const status = v1.v1.statusFor({ type: 'undeletable', message: 'EIO' }, unpacked(v1.v1), NOW);
  expect(status).toEqual({
    conditions: [
      expect.objectContaining({ status: 'True', reason: 'Retrying', message: 'failed to delete storage: EIO' }),
      expect.objectContaining({ type: 'Serving', status: 'False', reason: 'Unavailable' }),
    ],
  });
});

describe('settings', () => {
  const read = (variables) => configure(steward, { controllers: ['cluster-catalog-v1'] }, readEnvironment(variables));
  const tls = { STEWARD_CATALOG_TLS_CERT_FILE: 'cert', STEWARD_CATALOG_TLS_KEY_FILE: 'key' };

  test.each([
    [{}, 'http://127.0.0.1:8083'],
    [{ STEWARD_CATALOG_ADDRESS: '[::1]:443', ...tls }, 'https://[::1]:443'],
    [{ STEWARD_CATALOG_ADDRESS: ':80' }, undefined],
    [{ STEWARD_CATALOG_ADDRESS: ':80', STEWARD_CATALOG_URL: 'http://catalogs.example/' }, 'http://catalogs.example'],
  ])('with %j the URL is %s', (variables, url) => {
    expect(read(variables).configs.get('cluster-catalog-v1').settings.url).toBe(url);
  });

  test('lists may have spaces and line breaks, and a limit that is not set keeps its default', () => {
    const variables = {
      STEWARD_REGISTRY_MIRRORS: 'quay.io/team = mirror.example:5000/quay/,\n docker.io=mirror.example,',
      STEWARD_INSECURE_REGISTRIES: 'Mirror.example:5000, [fd00::1]',
      STEWARD_IMAGE_MAX_FILES: '7',
    };
    expect(readRegistrySettings(readEnvironment(variables))).toMatchObject({
      client: {
        mirrors: { 'quay.io/team': 'mirror.example:5000/quay/', 'docker.io': 'mirror.example' },
        insecureRegistries: ['mirror.example:5000', '[fd00::1]'],
      },
      limits: { files: 7, depth: 256 },
    });
  });

  test.each([
    ['STEWARD_REGISTRY_MIRRORS', 'quay.io'],
    ['STEWARD_REGISTRY_MIRRORS', 'quay.io=https://mirror.example'],
    ['STEWARD_REGISTRY_MIRRORS', 'quay.io=me:hunter2@mirror.example'],
    ['STEWARD_INSECURE_REGISTRIES', 'http://mirror.example'],
    ['STEWARD_IMAGE_MAX_BYTES', '2Gi'],
    ['STEWARD_GLOBAL_PULL_SECRET', 'name-alone'],
    ['STEWARD_GLOBAL_PULL_SECRET', 'a/b/c'],
    ['STEWARD_CATALOG_TLS_CERT_FILE', 'without-a-key'],
  ])('%s=%s is refused by name', (name, value) => {
    expect(() => read({ [name]: value })).toThrow(new RegExp(`^${name}(?!.*hunter2)`));
  });
});
