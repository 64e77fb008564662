import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { readEnvironment } from '../../../workers/config/environment.ts';
import { readSettings } from '../../../workers/config/settings.ts';
import { selfSignedCertificate } from '../../support/certificate.ts';
import { inShell } from '../../support/commands.ts';
import { scratchFolder } from '../../support/program.ts';

const folder = scratchFolder('temporal-settings');
const file = (name, content) => (writeFileSync(path.join(folder, name), content), path.join(folder, name));
const [pair, other] = [selfSignedCertificate(), selfSignedCertificate()];
const CERT = { TEMPORAL_TLS_CLIENT_CERT_PATH: file('tls.crt', pair.cert) };
const KEY = { TEMPORAL_TLS_CLIENT_KEY_PATH: file('tls.key', pair.key) };

const read = async (env) => (await inShell({ env }, () => readSettings(readEnvironment(env)).temporal)).result;

test.each(['true', 'True', 'TRUE', 'true\n', ' 1\r\n'])('TEMPORAL_TLS=%j turns TLS on', async (TEMPORAL_TLS) => {
  expect((await read({ TEMPORAL_TLS })).connection.tls).toBeTruthy();
});

test('TLS can be turned off, even beside an API key and certificates', async () => {
  const env = { TEMPORAL_TLS: 'False\n', TEMPORAL_API_KEY: 'key', ...CERT, ...KEY };
  expect((await read(env)).connection.tls).toBe(false);
});

test('every value is trimmed', async () => {
  const env = {
    TEMPORAL_ADDRESS: '127.0.0.1:1',
    TEMPORAL_NAMESPACE: 'shop',
    TEMPORAL_API_KEY: 'key',
    TEMPORAL_TLS_SERVER_NAME: 'temporal',
    TEMPORAL_TLS_SERVER_CA_CERT_DATA: pair.cert,
    TEMPORAL_GRPC_META_TEAM: 'platform',
    ...CERT,
    ...KEY,
  };
  const settings = await read(Object.fromEntries(Object.entries(env).map(([name, value]) => [name, `${value}\n`])));
  expect(settings).toMatchObject({
    namespace: 'shop',
    connection: {
      address: '127.0.0.1:1',
      apiKey: 'key',
      metadata: { team: 'platform' },
      tls: { serverNameOverride: 'temporal', clientCertPair: expect.anything() },
    },
  });
});

test('an empty value counts as unset', async () => {
  const names = ['API_KEY', 'TLS', 'TLS_SERVER_NAME', 'TLS_CLIENT_CERT_PATH', 'PROFILE', 'CONFIG_FILE'];
  expect(await read(Object.fromEntries(names.map((name) => [`TEMPORAL_${name}`, ''])))).toEqual(await read({}));
  expect((await read({ TEMPORAL_TLS: '', TEMPORAL_API_KEY: 'key' })).connection.tls).toBeTruthy();
});

test('a profile is read, and variables win over it', async () => {
  const toml = '[profile.prod]\naddress = "127.0.0.1:1"\nnamespace = "theirs"\napi_key = "key\\n"\n';
  const env = { TEMPORAL_CONFIG_FILE: file('prod.toml', toml), TEMPORAL_PROFILE: 'prod\n', TEMPORAL_NAMESPACE: 'ours' };
  expect(await read(env)).toMatchObject({ namespace: 'ours', connection: { address: '127.0.0.1:1', apiKey: 'key' } });
});

test.each([
  ['TEMPORAL_TLS', 'a word that is no boolean', { TEMPORAL_TLS: 'mutual' }],
  ['TEMPORAL_TLS_CLIENT_KEY', 'a certificate without its key', CERT],
  ['TEMPORAL_TLS_CLIENT_CERT', 'a key without its certificate', KEY],
  ['TEMPORAL_TLS_CLIENT_KEY', "another certificate's key", { ...CERT, TEMPORAL_TLS_CLIENT_KEY_DATA: other.key }],
  ['TEMPORAL_TLS_CLIENT_KEY', 'a key that is not PEM', { ...CERT, TEMPORAL_TLS_CLIENT_KEY_DATA: 'hunter2' }],
  ['TEMPORAL_TLS_CLIENT_KEY_PATH', 'a key in place of its path', { ...CERT, TEMPORAL_TLS_CLIENT_KEY_PATH: 'hunter2' }],
  ['TEMPORAL_TLS_SERVER_CA_CERT', 'an empty file', { TEMPORAL_TLS_SERVER_CA_CERT_PATH: file('empty', '') }],
  ['TEMPORAL_TLS_CA', 'a name that the SDK does not read', { TEMPORAL_TLS_CA: '/ca.crt' }],
  ['TEMPORAL_TLS_SERVER_NAME', 'two names', { TEMPORAL_TLS_SERVER_NAME: 'one two' }],
  ['TEMPORAL_API_KEY', 'two lines', { TEMPORAL_API_KEY: 'hunter2\nhunter2' }],
  ['TEMPORAL_API_KEY', 'a typographic quote', { TEMPORAL_API_KEY: '“hunter2”' }],
  [
    'TEMPORAL_API_KEY',
    'a second authorization',
    { TEMPORAL_API_KEY: 'a', TEMPORAL_GRPC_META_AUTHORIZATION: 'hunter2' },
  ],
  ['TEMPORAL_GRPC_META_', 'two lines', { TEMPORAL_GRPC_META_TOKEN: 'hunter2\nhunter2' }],
  ['TEMPORAL_GRPC_META_', 'a binary header', { TEMPORAL_GRPC_META_TOKEN_BIN: 'hunter2' }],
  ['TEMPORAL_NAMESPACE', 'two lines', { TEMPORAL_NAMESPACE: 'one\ntwo' }],
  ['TEMPORAL_ADDRESS', 'a URL with a password', { TEMPORAL_ADDRESS: 'https://me:hunter2@127.0.0.1' }],
  ['TEMPORAL_CONFIG_FILE', 'a missing file', { TEMPORAL_CONFIG_FILE: path.join(folder, 'none') }],
  ['TEMPORAL_*', 'a broken file', { TEMPORAL_CONFIG_FILE: file('broken.toml', 'api_key = hunter2') }],
  ['grpc_proxy', 'SOCKS', { grpc_proxy: 'socks5://me:hunter2@127.0.0.1:1' }],
])('%s is named for %s, and no secret is repeated', async (name, _, env) => {
  const error = await read(env).catch((thrown) => thrown);
  expect(error).toMatchObject({ name: 'SettingError' });
  expect(error.message.split(': ')[0]).toContain(name);
  expect(error.message).not.toMatch(/hunter2|BEGIN|\n/);
});

test.each([
  [{ https_proxy: 'http://proxy.test\n' }, 'proxy.test:80'],
  [{ http_proxy: 'http://proxy.test:3128' }, 'proxy.test:3128'],
  [{ https_proxy: 'http://proxy.test', grpc_proxy: 'http://grpc.test:1' }, 'grpc.test:1'],
  [{ https_proxy: 'http://proxy.test', no_proxy: 'other.test, .test' }, undefined],
  [{ https_proxy: 'http://proxy.test', NO_PROXY: 'temporal.test:7233' }, undefined],
  [{ https_proxy: 'http://proxy.test', TEMPORAL_ADDRESS: '127.0.0.1:7233' }, undefined],
  [{ https_proxy: 'socks5://proxy.test' }, undefined],
  [{ HTTPS_PROXY: 'http://proxy.test' }, undefined],
])('with %j the proxy to Temporal is %s', async (env, proxy) => {
  expect((await read({ TEMPORAL_ADDRESS: 'temporal.test', ...env })).connection.proxy?.targetHost).toBe(proxy);
});
