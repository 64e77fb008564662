import { parseChallenge } from '../../../activities/registry/challenge.ts';
import { credentialsFor, credentialsIn } from '../../../activities/registry/credentials.ts';
import { chooseImage } from '../../../activities/registry/manifest.ts';
import { mirrorOf, parseReference, repositoryName } from '../../../activities/registry/reference.ts';
import { Transport } from '../../../activities/registry/transport.ts';
import { secretWith } from '../../support/image-fixtures.ts';

const digest = `sha256:${'a'.repeat(64)}`;
const base64 = (text) => Buffer.from(text).toString('base64');

describe('references', () => {
  test.each([
    ['busybox', { registry: 'index.docker.io', path: 'library/busybox', tag: 'latest' }],
    ['team/app:1.2', { registry: 'index.docker.io', path: 'team/app', tag: '1.2' }],
    ['docker.io/busybox:v1', { registry: 'index.docker.io', path: 'library/busybox', tag: 'v1' }],
    ['my.app:5000', { registry: 'index.docker.io', path: 'library/my.app', tag: '5000' }],
    ['Registry.Example/a/b__c/d--e', { registry: 'registry.example', path: 'a/b__c/d--e', tag: 'latest' }],
    ['registry:5000/app', { registry: 'registry:5000', path: 'app', tag: 'latest' }],
    ['localhost/app', { registry: 'localhost', path: 'app', tag: 'latest' }],
    ['[::1]:5000/app:x', { registry: '[::1]:5000', path: 'app', tag: 'x' }],
    [`registry.example/app:v1@${digest}`, { registry: 'registry.example', path: 'app', digest }],
  ])('%s is read by Docker’s rules', (text, expected) => {
    expect(parseReference(text)).toEqual(expected);
  });

  test.each([
    '',
    'App',
    'a.b/',
    'a.b/x/../y',
    'a.b/x:',
    'a.b/x?y',
    'a b',
    'x@sha256:abc',
    'https://a.b/x',
    'a:99999/x',
  ])('"%s" is a lasting error that quotes it', (text) => {
    const message = expect.stringContaining(`cannot parse image reference "${text}"`);
    expect(() => parseReference(text)).toThrow(expect.objectContaining({ lasting: true, message }));
  });
});

test.each([
  ['a.example/team/app', 'mirror.example/team-a/app'],
  ['a.example/teamwork/app', 'mirror.example/a/teamwork/app'],
  ['busybox', 'hub.example/library/busybox'],
  ['a.example.org/app', 'a.example.org/app'],
])('the longest mirror prefix of whole segments wins: %s', (name, expected) => {
  const mirrors = {
    'a.example': 'mirror.example/a',
    'a.example/team/': 'mirror.example/team-a',
    'docker.io': 'hub.example',
  };
  expect(repositoryName(mirrorOf(parseReference(name), mirrors))).toBe(expected);
});

describe('pull secrets', () => {
  const matching = (keys, image) => {
    const credentials = secretWith(Object.fromEntries(keys.map((key) => [key, { username: key[0], password: key }])));
    return credentialsFor(parseReference(image), credentials).map(({ password }) => password);
  };

  test.each([
    ['https://index.docker.io/v1/', 'busybox', true],
    ['docker.io', 'team/app', true],
    ['http://r.example/v2/', 'r.example/app', true],
    ['r.example/v2/team', 'r.example/team/app', true],
    ['r.example/v2beta', 'r.example/app', false],
    ['*.example', 'r.example/app', true],
    ['*.example', 'a.r.example/app', false],
    ['r.*', 'r.example:5000/app', false],
    ['r.example', 'rxexample.org/app', false],
    ['r.example', 'r.example:5000/app', false],
    ['r.example:5000', 'r.example:5000/app', true],
    ['r.example/other', 'r.example/team/app', false],
  ])('%s for %s: %s', (key, image, expected) => {
    expect(matching([key], image).length > 0).toBe(expected);
  });

  test('the most specific entry comes first', () => {
    const keys = ['*.example', 'r.example/team', 'r.example'];
    expect(matching(keys, 'r.example/team/app')).toEqual(['r.example/team', 'r.example', '*.example']);
  });

  test('the older format is read, "auth" wins, and a password may hold a colon', () => {
    const entries = { 'r.example': { auth: base64('me:a:b'), username: 'other' }, 'empty.example': {} };
    const data = { '.dockercfg': base64(JSON.stringify(entries)) };
    expect(credentialsIn({ metadata: { name: 'old' }, type: 'kubernetes.io/dockercfg', data })).toEqual([
      { scope: 'r.example', username: 'me', password: 'a:b' },
    ]);
  });

  test.each([
    ['Opaque', '{}', 'has type Opaque'],
    ['kubernetes.io/dockerconfigjson', '{"auths": hunter2}', 'has no valid Docker configuration'],
    ['kubernetes.io/dockerconfigjson', `{"auths":{"r":{"auth":"${base64('hunter2')}"}}}`, 'has an "auth" value'],
  ])('an unusable secret is named, and not quoted: %s %s', (type, content, problem) => {
    const secret = { metadata: { name: 'q', namespace: 'ns' }, type, data: { '.dockerconfigjson': base64(content) } };
    expect(() => credentialsIn(secret)).toThrow(`pull secret "q" in namespace ns ${problem}`);
    expect(() => credentialsIn(secret)).not.toThrow('hunter2');
  });
});

test.each([
  ['Basic realm="a, b"', { scheme: 'basic' }],
  [
    'bearer Realm="https://t/x",scope="r:a:pull,push"',
    { scheme: 'bearer', realm: 'https://t/x', scope: 'r:a:pull,push' },
  ],
  ['Basic realm="x", Bearer realm="https://t", service=s', { scheme: 'bearer', realm: 'https://t', service: 's' }],
  ['Negotiate', undefined],
])('the challenge %s is understood', (header, expected) => {
  expect(parseChallenge(header)).toEqual(expected);
});

describe('an index', () => {
  const entry = (os, architecture) => ({ digest: `${os}/${architecture}`, size: 1, platform: { os, architecture } });

  test('with one image and an attestation gives that image', () => {
    expect(chooseImage([entry('unknown', 'unknown'), entry('linux', 'arm64')]).digest).toBe('linux/arm64');
  });

  test('with several images but no linux/amd64 is an error that lists them', () => {
    const entries = [entry('linux', 'arm64'), entry('windows', 'amd64')];
    expect(() => chooseImage(entries)).toThrow('no image for linux/amd64, only for linux/arm64, windows/amd64');
  });
});

describe('plain HTTP', () => {
  // Aborted from the start, so that nothing is sent: the only question is which refusal comes first.
  const signal = AbortSignal.abort('allowed');
  const transport = new Transport({ insecureRegistries: ['listed.invalid:5000'] });
  const send = (url) => transport.send(new URL(url), { method: 'GET', headers: {}, skipTlsVerify: true, signal });

  test.each(['http://localhost:1', 'http://127.0.0.1:1', 'http://[::1]:1', 'http://listed.invalid:5000'])(
    'is allowed to %s',
    (url) => expect(send(url)).rejects.toBe('allowed'),
  );

  test.each(['http://listed.invalid', 'http://127.0.0.1.invalid', 'file:///x'])('is refused to %s', (url) =>
    expect(send(url)).rejects.toThrow('STEWARD_INSECURE_REGISTRIES'),
  );
});
