import { request } from 'undici';
import { HOUR } from '../../../resources/duration.ts';
import { DROPLET, OLD_IMAGE, setClock, simulate } from '../../support/cloud-foundry-client.ts';

const basic = (credentials) => ({ authorization: `Basic ${btoa(credentials)}` });
const ENCODED = { 'x-cf-encoded-credentials': 'true' };

let cf;
beforeEach(async () => {
  cf = await simulate({ clientSecret: 'a+b', tokenLifetime: HOUR });
});

async function send(path, options) {
  const { statusCode, body } = await request(cf.url + path, options);
  return { status: statusCode, ...(await body.json()) };
}

function logIn({ headers, body = 'grant_type=client_credentials' } = {}) {
  const usual = { ...basic('steward:a+b'), 'content-type': 'application/x-www-form-urlencoded' };
  return send('/oauth/token', { method: 'POST', headers: { ...usual, ...headers }, body });
}

function patch(token, { headers, body = '{"image":"new"}' } = {}) {
  const usual = { authorization: `bearer ${token}`, 'content-type': 'application/json' };
  return send(`/v3/droplets/${DROPLET}`, { method: 'PATCH', headers: { ...usual, ...headers }, body });
}

test('a droplet shows the image that was patched in', async () => {
  const { access_token, ...grant } = await logIn();
  expect(grant).toMatchObject({ status: 200, token_type: 'bearer', expires_in: 3600 });
  await patch(access_token);
  const droplet = await send(`/v3/droplets/${DROPLET}`, { headers: { authorization: `Bearer ${access_token}` } });
  expect(droplet).toMatchObject({ status: 200, guid: DROPLET, image: 'new' });
});

test.each([
  ['no credentials', { headers: { authorization: undefined } }, 401, 'unauthorized'],
  ['an encoded secret that is not marked', { headers: basic('steward:a%2Bb') }, 401, 'invalid_client'],
  ['a marked secret that is not encoded', { headers: ENCODED }, 401, 'invalid_client'],
  ['a broken escape', { headers: { ...ENCODED, ...basic('steward:%') } }, 401, 'invalid_client'],
  ['a body that is not a form', { headers: { 'content-type': 'application/json' } }, 400, 'invalid_request'],
  ['another grant', { body: 'grant_type=password' }, 401, 'invalid_client'],
  [
    'a scope that the client does not have',
    { body: 'grant_type=client_credentials&scope=uaa.admin' },
    400,
    'invalid_scope',
  ],
])('UAA rejects %s', async (_, options, status, error) => {
  expect(await logIn(options)).toMatchObject({ status, error });
});

test.each([
  ['no token', { headers: { authorization: undefined } }, 401, 10002],
  ['an unknown token', { headers: { authorization: 'Bearer x' } }, 401, 1000],
  ['another content type', { headers: { 'content-type': 'text/plain' } }, 400, 1001],
  ['broken JSON', { body: '{' }, 400, 1001],
  ['an unknown field', { body: '{"image":"new","stack":"x"}' }, 422, 10008],
  ['an image that is not a string', { body: '{"image":1}' }, 422, 10008],
])('the CF API rejects %s', async (_, options, status, code) => {
  expect(await patch((await logIn()).access_token, options)).toMatchObject({ status, errors: [{ code }] });
  expect(cf.droplets.get(DROPLET)).toBe(OLD_IMAGE);
});

test('the CF API rejects an opaque token and an expired one', async () => {
  const opaque = await logIn({ body: 'grant_type=client_credentials&token_format=opaque' });
  expect((await patch(opaque.access_token)).status).toBe(401);
  const { access_token } = await logIn();
  setClock(Date.now() + HOUR);
  expect((await patch(access_token)).status).toBe(401);
});

test.each([
  [['admin'], 200],
  [['write', 'update_build_state'], 200],
  [['update_build_state'], 403],
  [['write', 'admin_read_only'], 403],
  [['write', 'read'], 404],
])('a PATCH with the authorities %j gets %i', async (names, status) => {
  cf.client.authorities = names.map((name) => `cloud_controller.${name}`);
  expect((await patch((await logIn()).access_token)).status).toBe(status);
});
