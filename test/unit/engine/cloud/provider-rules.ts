import { describe, expect, test } from '@jest/globals';
import type { CloudSimulator } from '../../../../infra/sandbox/simulators/cloud.ts';
import { HOUR } from '../../../../resources/duration.ts';
import { Attempt, blocked, until, type useCloud } from './harness.ts';

export interface Subject<S extends CloudSimulator> {
  cloud: ReturnType<typeof useCloud<S>>;
  /** Three images. Only the first is there at the start. */
  images: [string, string, string];
  /** The actions of a set, in order. */
  reads: string[];
  writes: string[];
  /** How many templates, versions or updates were made for a group, in a cloud that holds only it. */
  made(groupId: string): number;
}

export const INTERNAL = { status: 500, code: 'InternalError', message: 'Something broke.' };

/** What holds on every cloud. */
export function providerRules<S extends CloudSimulator>(subject: Subject<S>, connections: string[]) {
  const { cloud, images, reads, writes } = subject;
  const [A, B, C] = images;
  const [firstRead] = reads;
  const writeCount = () => writes.flatMap((action) => cloud.simulator.callsTo(action)).length;

  function seed(name = 'workers') {
    cloud.simulator.addImage(B);
    return cloud.simulator.addGroup(name, { image: A });
  }

  async function expectMovedOnce(group: string) {
    await cloud.set(group, B);
    expect(cloud.simulator.imageOf(group)).toBe(B);
    expect(subject.made(group)).toBe(1);
  }

  test('a read gives the image that the group launches, and writes nothing', async () => {
    const group = seed();
    expect(await cloud.read(group, B)).toEqual({ image: A, upToDate: false });
    expect(await cloud.read(group, A.toUpperCase())).toEqual({ image: A, upToDate: true });
    expect(writeCount()).toBe(0);
  });

  test('a set moves the group, and a second one writes nothing', async () => {
    const group = seed();
    await expectMovedOnce(group);
    await expectMovedOnce(group);
    expect(await cloud.read(group, B)).toEqual({ image: B, upToDate: true });
    expect(writeCount()).toBe(writes.length);
  });

  test('every connection goes to loopback', async () => {
    await cloud.set(seed(), B);
    expect([...new Set(connections)]).toEqual(['127.0.0.1']);
  });

  describe.each(writes)('%s', (action) => {
    test.each([
      ['an error', 'before', {}],
      ['an error', 'after', {}],
      ['a dropped connection', 'before', { reply: 'reset' }],
      ['a dropped connection', 'after', { reply: 'reset' }],
    ] as const)('%s %s it takes effect still ends in one change', async (_, when, fault) => {
      const group = seed();
      cloud.simulator.fail(action, INTERNAL, { when, ...fault });
      await expect(cloud.set(group, B)).rejects.toMatchObject({ name: 'Error' });
      expect((await cloud.read(group)).image).toBe(cloud.simulator.imageOf(group));
      await expectMovedOnce(group);
    });

    test('an attempt that is interrupted in it ends at once, and the next one finishes', async () => {
      const group = seed();
      const attempt = new Attempt();
      cloud.simulator.inject({ match: cloud.simulator.match(action), when: 'after', hold: HOUR });
      const setting = cloud.set(group, B, attempt);
      await until(() => cloud.simulator.callsTo(action).length);
      attempt.abort();
      await expect(setting).rejects.toThrow('interrupted');
      await expectMovedOnce(group);
    });

    test('it is not sent after the deadline, and a fresh pass finishes', async () => {
      const group = seed();
      const attempt = new Attempt();
      const previous = cloud.simulator.match(writes[writes.indexOf(action) - 1] ?? firstRead);
      cloud.simulator.inject({ match: (request) => (attempt.expired ||= previous(request)) });
      await expect(cloud.set(group, B, attempt)).rejects.toMatchObject({ name: 'StaleError' });
      expect(cloud.simulator.callsTo(action)).toEqual([]);
      await expectMovedOnce(group);
    });
  });

  test.each([...reads, ...writes])('throttling of %s backs off for as long as the cloud asks', async (action) => {
    const group = seed();
    cloud.simulator.throttle(action, { retryAfter: 7 });
    const throttled = { name: 'RetryLaterError', delay: 7000, message: expect.stringContaining('too many requests') };
    await expect(cloud.set(group, B)).rejects.toMatchObject(throttled);
    expect(cloud.simulator.callsTo(action)).toHaveLength(1);
    await expectMovedOnce(group);
  });

  test.each([429, 503])('status %d from a proxy backs off', async (status) => {
    const reply = { status, headers: { 'retry-after': '3' }, body: '<html>Busy</html>' };
    cloud.simulator.inject({ match: () => true, reply });
    await expect(cloud.read(seed())).rejects.toMatchObject({ name: 'RetryLaterError', delay: 3000 });
  });

  test.each([401, 403])("status %d backs off with the cloud's message, less its request ID", async (status) => {
    cloud.simulator.fail(firstRead, { status, code: 'Denied', message: 'Not for you. Request ID: 4f1c-77' });
    const denied = { name: 'RetryLaterError', message: expect.stringMatching(/: Not for you\.$/) };
    await expect(cloud.read(seed())).rejects.toMatchObject(denied);
  });

  test('attempts that run at once end with the image', async () => {
    const group = seed();
    await Promise.all([cloud.set(group, B), cloud.set(group, B)].map((set) => set.catch(() => cloud.set(group, B))));
    expect(await cloud.read(group, B)).toEqual({ image: B, upToDate: true });
  });

  test('an image can go back and forth', async () => {
    const group = seed();
    for (const image of [B, A, B, A]) {
      await cloud.set(group, image);
      expect(cloud.simulator.imageOf(group)).toBe(image);
    }
    expect(subject.made(group)).toBe(4);
  });

  test('a change in the console is seen and undone', async () => {
    const group = seed();
    await cloud.set(group, B);
    cloud.simulator.changeImage(group, C);
    expect(await cloud.read(group, B)).toEqual({ image: C, upToDate: false });
    await cloud.set(group, B);
    expect(cloud.simulator.imageOf(group)).toBe(B);
  });

  test('an unknown group blocks until it exists', async () => {
    const absent = seed().replace('workers', 'absent');
    await expect(cloud.read(absent)).rejects.toMatchObject(blocked('GroupNotFound', 'absent'));
    await expect(cloud.set(absent, B)).rejects.toMatchObject(blocked('GroupNotFound', 'absent'));
    expect(await cloud.read(seed('absent'), A)).toEqual({ image: A, upToDate: true });
  });

  test('an image that the cloud lacks blocks and changes nothing, until it is there', async () => {
    const group = seed();
    await expect(cloud.set(group, C)).rejects.toMatchObject(blocked('ImageRejected', C));
    expect([cloud.simulator.imageOf(group), subject.made(group)]).toEqual([A, 0]);
    cloud.simulator.addImage(C);
    await cloud.set(group, C);
    expect(cloud.simulator.imageOf(group)).toBe(C);
  });

  test('two ScalingGroups that name one group must agree', async () => {
    const groupId = seed();
    const twin = (image: string) => [{ name: 'twin', groupId, image }];
    await expect(cloud.set(groupId, B, new Attempt(), twin(A))).rejects.toMatchObject(blocked('ImageConflict', 'twin'));
    await cloud.set(groupId, B, new Attempt(), twin(B));
    expect(cloud.simulator.imageOf(groupId)).toBe(B);
  });

  test('200 groups whose calls hang do not hold up another, and all finish', async () => {
    const slow = Array.from({ length: 200 }, (_, index) => seed(`slow-${index}-pool`));
    const { promise: hold, resolve: release } = Promise.withResolvers<void>();
    cloud.simulator.inject({ match: cloud.simulator.match(firstRead, 'slow-'), hold, times: slow.length });
    const setting = Promise.all(slow.map((group) => cloud.set(group, B)));
    await until(() => cloud.simulator.calls.length === slow.length);

    const quick = seed('quick');
    await cloud.set(quick, B);
    expect([quick, ...slow].filter((group) => cloud.simulator.imageOf(group) === B)).toEqual([quick]);
    release();
    await setting;
    expect(slow.filter((group) => cloud.simulator.imageOf(group) !== B)).toEqual([]);
  });

  test("a simulator goes on from another's saved state", async () => {
    const group = seed();
    await cloud.set(group, B);
    const saved = JSON.stringify(Reflect.get(cloud.simulator, 'state'));
    await cloud.start(Reflect.construct(cloud.simulator.constructor, [JSON.parse(saved)]));
    expect((await cloud.read(group)).image).toBe(B);
    await cloud.set(group, A);
    expect(subject.made(group)).toBe(2);
  });
}
