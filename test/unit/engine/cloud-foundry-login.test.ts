import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { HOUR, SECOND } from '../../../resources/duration.ts';
import {
  DROPLET,
  errorOf,
  exchanges,
  hold,
  isLogin,
  isPatch,
  NEW_IMAGE,
  SECRET,
  setClock,
  simulate,
  updater,
} from '../../support/cloud-foundry-client.ts';

const logins = (cf) => cf.calls.filter(isLogin).length;

describe('the token', () => {
  test.each([
    [HOUR, HOUR - 30 * SECOND],
    [10 * SECOND, 5 * SECOND],
  ])('that lasts %i ms is reused for %i ms, and renewed before it is refused', async (tokenLifetime, reuse) => {
    const cf = await simulate({ tokenLifetime });
    const update = updater(cf);
    const start = Date.now();
    for (const elapsed of [0, reuse - 1, reuse]) {
      setClock(start + elapsed);
      await update();
    }
    expect(exchanges(cf)).toEqual(['POST 200', 'PATCH 200', 'PATCH 200', 'POST 200', 'PATCH 200']);
  });

  test('is replaced once, if concurrent calls find it revoked', async () => {
    const cf = await simulate();
    const update = updater(cf);
    await Promise.all([update(), update(), update()]);
    expect(logins(cf)).toBe(1);
    cf.revokeTokens();
    await Promise.all([update(), update(), update()]);
    expect(logins(cf)).toBe(2);
  });

  test('survives a late 401 for the one before it', async () => {
    const cf = await simulate();
    const update = updater(cf);
    const patch = hold(cf, isPatch);
    const slow = update();
    await patch.arrived;
    cf.revokeTokens();
    await update();
    patch.release();
    await slow;
    expect(logins(cf)).toBe(2);
  });

  test('of another UAA gets one more login, and no more', async () => {
    const [cf, other] = [await simulate(), await simulate()];
    expect(await errorOf(updater(cf, { uaaUrl: other.url })())).toMatchObject({ name: 'RetryLaterError' });
    expect([exchanges(cf), logins(other)]).toEqual([['PATCH 401', 'PATCH 401'], 2]);
  });

  test.each([
    ['update_build_state', 'RetryLaterError'],
    ['write', 'BlockedError'],
  ])('with only %s is dropped, so that a granted authority counts at the next attempt', async (only, name) => {
    const cf = await simulate();
    const update = updater(cf);
    cf.client.authorities = [`cloud_controller.${only}`];
    expect(await errorOf(update())).toMatchObject({ name });
    cf.client.authorities = ['cloud_controller.write', 'cloud_controller.update_build_state'];
    await update();
    expect(cf.droplets.get(DROPLET)).toBe(NEW_IMAGE);
  });
});

describe('a login', () => {
  test('goes on for the others when the call that began it is aborted', async () => {
    const cf = await simulate();
    const update = updater(cf);
    const login = hold(cf, isLogin);
    const abort = new AbortController();
    const [first, second] = [errorOf(update({ signal: abort.signal })), update()];
    await login.arrived;
    abort.abort(new Error('interrupted'));
    expect(await first).toBe(abort.signal.reason);
    login.release();
    await second;
    expect(exchanges(cf)).toEqual(['POST 200', 'PATCH 200']);
  });

  test('that fails tells each call about its own droplet, and is not remembered', async () => {
    const cf = await simulate();
    const update = updater(cf);
    cf.inject({ match: isLogin, reply: { status: 500 } });
    const errors = await Promise.all(['a', 'b'].map((droplet) => errorOf(update({ droplet }))));
    const why = 'UAA answered the login of client "steward" with 500 Internal Server Error';
    expect(errors.map(({ message }) => message)).toEqual([
      `cannot set the image of droplet "a": ${why}`,
      `cannot set the image of droplet "b": ${why}`,
    ]);
    await update();
    expect(exchanges(cf)).toEqual(['POST 500', 'POST 200', 'PATCH 200']);
  });

  test('takes a name and a secret with any characters', async () => {
    const cf = await simulate({ clientName: 'a:b|c', clientSecret: ` p+q%41:/=&"'é🔑 ` });
    await updater(cf)();
    expect(exchanges(cf)).toEqual(['POST 200', 'PATCH 200']);
  });

  test('with a wrong secret backs off, and names the settings', async () => {
    const cf = await simulate();
    expect(await errorOf(updater(cf, { clientSecret: { value: 'wrong' } })())).toMatchObject({
      name: 'RetryLaterError',
      message: expect.stringMatching(
        /401 invalid_client: Bad credentials; check UAA_CLIENT_NAME and UAA_CLIENT_SECRET$/,
      ),
    });
  });

  test.each([
    [{ status: 429, headers: { 'retry-after': '3' } }, 'RetryLaterError', 3 * SECOND, '429 Too Many Requests'],
    [
      { status: 400, body: { error: 'invalid_request' } },
      'Error',
      undefined,
      '400 invalid_request; check UAA_ENDPOINT',
    ],
    [{ status: 404 }, 'Error', undefined, '404 Not Found; check UAA_ENDPOINT'],
    [{ status: 302, headers: { location: '/login' } }, 'Error', undefined, '302 Found; check UAA_ENDPOINT'],
    [{ status: 200, body: '<html>' }, 'Error', undefined, 'no token; check UAA_ENDPOINT'],
    [{ status: 200, body: { access_token: 'a\nb', expires_in: 60 } }, 'Error', undefined, 'no token'],
  ])('answered with %j never blocks', async (reply, name, delay, text) => {
    const cf = await simulate();
    cf.inject({ match: isLogin, reply });
    const error = await errorOf(updater(cf)());
    expect([error.name, error.delay, cf.calls.length]).toEqual([name, delay, 1]);
    expect(error.message).toContain(`with ${text}`);
  });

  test('shows the secret in no form, even if UAA echoes it', async () => {
    const cf = await simulate();
    const encoded = encodeURIComponent(SECRET);
    const echo = `${SECRET}, ${encoded}, ${btoa(`steward:${encoded}`)}`;
    cf.inject({ match: isLogin, reply: { status: 401, body: { error: 'unauthorized', error_description: echo } } });
    expect((await errorOf(updater(cf)())).message).toContain('unauthorized: [redacted], [redacted], [redacted];');
  });

  test('is not tried with an empty secret', async () => {
    const cf = await simulate({ clientSecret: '' });
    expect((await errorOf(updater(cf)())).message).toContain('UAA_CLIENT_SECRET is empty');
    expect(cf.calls).toEqual([]);
  });
});

describe('the secret file', () => {
  let folder, file;
  beforeEach(() => {
    folder = mkdtempSync(join(tmpdir(), 'steward-secret-'));
    file = join(folder, 'secret');
  });
  afterEach(() => rmSync(folder, { recursive: true }));

  test.each(['', '\n', '\r\n'])('loses its line ending %j, and keeps its spaces', async (ending) => {
    const cf = await simulate({ clientSecret: ' spaced ' });
    writeFileSync(file, ` spaced ${ending}`);
    await updater(cf, { clientSecret: { file } })();
    expect(exchanges(cf)).toEqual(['POST 200', 'PATCH 200']);
  });

  test('is read again for each login', async () => {
    const cf = await simulate();
    const update = updater(cf, { clientSecret: { file } });
    writeFileSync(file, SECRET);
    await update();
    cf.client.secret = 'rotated';
    cf.revokeTokens();
    expect((await errorOf(update())).message).toMatch(/check UAA_CLIENT_NAME and UAA_CLIENT_SECRET_FILE$/);
    writeFileSync(file, 'rotated');
    await update();
    expect(exchanges(cf).slice(2)).toEqual(['PATCH 401', 'POST 401', 'POST 200', 'PATCH 200']);
  });

  test('is named when it is missing or empty, and nothing is sent', async () => {
    const cf = await simulate();
    const update = updater(cf, { clientSecret: { file } });
    expect((await errorOf(update())).message).toMatch(/cannot read UAA_CLIENT_SECRET_FILE: .*ENOENT.*secret'$/);
    writeFileSync(file, '\n');
    expect((await errorOf(update())).message).toContain(`UAA_CLIENT_SECRET_FILE ${file} is empty`);
    expect(cf.calls).toEqual([]);
  });
});
