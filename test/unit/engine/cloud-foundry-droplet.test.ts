import { apiError } from '../../../infra/sandbox/simulators/cloud-foundry/index.ts';
import { MINUTE, SECOND } from '../../../resources/duration.ts';
import { StaleError } from '../../../resources/errors.ts';
import {
  DROPLET,
  errorOf,
  exchanges,
  hold,
  isLogin,
  isPatch,
  NEW_IMAGE,
  OLD_IMAGE,
  SECRET,
  setClock,
  simulate,
  updater,
} from '../../support/cloud-foundry-client.ts';

const PREFIX = 'cannot set the image of droplet "d-1": ';
const AUTHORITIES = 'UAA_CLIENT_NAME needs cloud_controller.write and cloud_controller.update_build_state';

async function errorFor(reply) {
  const cf = await simulate();
  cf.inject({ match: isPatch, reply, times: Infinity });
  return errorOf(updater(cf)());
}

test('an update is one login and one PATCH that holds only the image', async () => {
  const cf = await simulate();
  await updater(cf)();
  expect(cf.droplets.get(DROPLET)).toBe(NEW_IMAGE);
  expect(cf.calls.map(({ url, body }) => [url.pathname, body])).toEqual([
    ['/oauth/token', 'grant_type=client_credentials&token_format=jwt'],
    ['/v3/droplets/d-1', `{"image":"${NEW_IMAGE}"}`],
  ]);
});

test('a GUID stays one segment of the path', async () => {
  const droplet = '../a b?c#d%2F';
  const cf = await simulate({ droplets: new Map([[droplet, OLD_IMAGE]]) });
  await updater(cf)({ droplet });
  expect([...cf.droplets]).toEqual([[droplet, NEW_IMAGE]]);
});

test.each(['', '.', '..'])('the GUID "%s" blocks before any request', async (droplet) => {
  const cf = await simulate();
  expect(await errorOf(updater(cf)({ droplet }))).toMatchObject({ reason: 'DropletNotFound' });
  expect(cf.calls).toEqual([]);
});

test('an unknown droplet blocks', async () => {
  const cf = await simulate({ droplets: new Map() });
  expect(await errorOf(updater(cf)())).toMatchObject({
    name: 'BlockedError',
    reason: 'DropletNotFound',
    message: `${PREFIX}the CF API answered 404 CF-ResourceNotFound: Droplet not found; if it exists, ${AUTHORITIES}`,
  });
});

test.each([
  ['MessageParseError', 'BlockedError', 'DropletRejected', ''],
  ['UnprocessableEntity', 'BlockedError', 'DropletRejected', ''],
  ['InvalidAuthToken', 'RetryLaterError', undefined, '; check that UAA_ENDPOINT is the UAA of CF_API_HOST'],
  ['NotAuthorized', 'RetryLaterError', undefined, `; ${AUTHORITIES}`],
  ['RateLimitExceeded', 'RetryLaterError', undefined, ''],
  ['ServiceUnavailable', 'RetryLaterError', undefined, ''],
  ['ServerError', 'Error', undefined, ''],
  ['NotFound', 'Error', undefined, '; check CF_API_HOST'],
])('CF-%s gives a %s with the title and the detail', async (title, name, reason, hint) => {
  const reply = apiError(title, 'The detail');
  const error = await errorFor(reply);
  expect([error.name, error.reason]).toEqual([name, reason]);
  expect(error.message).toBe(`${PREFIX}the CF API answered ${reply.status} CF-${title}: The detail${hint}`);
});

test.each([
  [404, { 'x-cf-routererror': 'unknown_route' }, '404 from the router: unknown_route; check CF_API_HOST'],
  [502, { 'x-cf-routererror': 'endpoint_failure (read tcp 10.0.0.1:51234)' }, '502 from the router: endpoint_failure'],
  [404, {}, '404 Not Found; check CF_API_HOST'],
  [400, {}, '400 Bad Request; check CF_API_HOST'],
  [504, {}, '504 Gateway Timeout'],
  [202, {}, '202 Accepted; check CF_API_HOST'],
  [307, { location: '/v3/droplets/d-1' }, '307 Temporary Redirect; check CF_API_HOST'],
])("a %i that is not the CF API's own is retried, and its page is not quoted (%j)", async (status, headers, text) => {
  const error = await errorFor({ status, headers, body: '<html>Request 5f1c9a failed</html>' });
  expect(error).toMatchObject({ name: 'Error', message: `${PREFIX}the CF API answered ${text}` });
});

describe.each(['RateLimitExceeded', 'ServiceUnavailable'])('after CF-%s', (title) => {
  const now = Date.UTC(2030, 0, 1);
  test.each([
    ['seconds', '7', 7 * SECOND],
    ['a date', 'Tue, 01 Jan 2030 00:02:00 GMT', 2 * MINUTE],
    ['a Unix time', String(now / SECOND + 90), 90 * SECOND],
    ['a Unix time that has passed', String(now / SECOND - 5), undefined],
    ['nonsense', 'soon', undefined],
  ])('the delay follows a Retry-After of %s', async (_, header, delay) => {
    setClock(now);
    const error = await errorFor({ ...apiError(title), headers: { 'retry-after': header } });
    expect([error.name, error.delay]).toEqual(['RetryLaterError', delay]);
  });
});

test('a message holds neither the token nor the secret, even if the CF API echoes them', async () => {
  const cf = await simulate();
  const update = updater(cf);
  await update();
  const echo = `${cf.calls[1].headers.authorization} for ${SECRET}`;
  cf.inject({ match: isPatch, reply: apiError('UnprocessableEntity', echo) });
  expect((await errorOf(update())).message).toMatch(/: Bearer \[redacted\] for \[redacted\]$/);
});

test('a long detail is cut to one short line', async () => {
  const { message } = await errorFor(apiError('ServerError', 'line\n'.repeat(10_000)));
  expect(message).toMatch(/^.{400,500}$/);
});

test('an update whose reply was lost can be repeated', async () => {
  const cf = await simulate();
  const update = updater(cf);
  cf.inject({ match: isPatch, when: 'after', reply: 'reset' });
  expect(await errorOf(update())).toMatchObject({
    name: 'Error',
    message: `${PREFIX}the request to the CF API at ${cf.url} failed: the connection was lost`,
  });
  await update();
  expect(cf.droplets.get(DROPLET)).toBe(NEW_IMAGE);
});

test.each([
  ['the first PATCH', 1, ['POST 200']],
  ['the PATCH after a 401', 2, ['POST 200', 'PATCH 401', 'POST 200']],
])('a deadline that passes during the login stops %s', async (_, logins, expected) => {
  const cf = await simulate();
  cf.inject({ match: isPatch, reply: apiError('InvalidAuthToken') });
  const stale = new StaleError('too old');
  const checkDeadline = () => {
    if (cf.calls.filter(isLogin).length === logins) throw stale;
  };
  expect(await errorOf(updater(cf)({ checkDeadline }))).toBe(stale);
  expect(exchanges(cf)).toEqual(expected);
});

test('an abort ends a PATCH under way, with its own reason', async () => {
  const cf = await simulate();
  const patch = hold(cf, isPatch);
  const abort = new AbortController();
  const error = errorOf(updater(cf)({ signal: abort.signal }));
  await patch.arrived;
  abort.abort(new Error('interrupted'));
  expect(await error).toBe(abort.signal.reason);
});

test('a call that is already aborted sends nothing', async () => {
  const cf = await simulate();
  const signal = AbortSignal.abort(new Error('interrupted'));
  expect(await errorOf(updater(cf)({ signal }))).toBe(signal.reason);
  expect(cf.calls).toEqual([]);
});
