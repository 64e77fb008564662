import { describe, expect, test } from '@jest/globals';
import type { AsyncCloudSimulator } from '../../../../infra/sandbox/simulators/operations.ts';
import { HOUR } from '../../../../resources/duration.ts';
import { Attempt, blocked, until } from './harness.ts';
import { INTERNAL, type Subject } from './provider-rules.ts';

/** What holds on the clouds whose writes are operations. `follow` is the action that asks how one is doing. */
export function operationRules<S extends AsyncCloudSimulator<string, unknown>>(subject: Subject<S>, follow: string) {
  const { cloud, images, writes } = subject;
  const [A, B] = images;

  function seed() {
    cloud.simulator.addImage(B);
    return cloud.simulator.addGroup('workers', { image: A });
  }

  describe.each(writes)('the operation of %s', (action) => {
    /** Interrupts an attempt while that operation is under way. */
    async function leaveRunning(group: string) {
      const { simulator } = cloud;
      const attempt = new Attempt();
      const isAction = simulator.match(action);
      simulator.inject({ match: (request) => isAction(request) && Boolean((simulator.operationDuration = HOUR)) });
      const setting = cloud.set(group, B, attempt);
      await until(() => simulator.operationDuration && simulator.match(follow)(simulator.calls.at(-1)));
      attempt.abort();
      await expect(setting).rejects.toThrow(/interrupted|aborted/);
      simulator.operationDuration = 0;
      return attempt;
    }

    test('a retry follows it, and does not send it again', async () => {
      const group = seed();
      const { saved } = await leaveRunning(group);
      const before = cloud.simulator.calls.length;
      const retry = cloud.set(group, B, new Attempt(saved));
      await until(() => cloud.simulator.calls[before]?.status);
      expect(cloud.simulator.match(follow)(cloud.simulator.calls[before])).toBe(true);
      cloud.simulator.finishOperations();
      await retry;
      expect(cloud.simulator.imageOf(group)).toBe(B);
      expect(writes.map((write) => cloud.simulator.callsTo(write).length)).toEqual(writes.map(() => 1));
    });

    test('a retry that lost its checkpoint still waits for it', async () => {
      const group = seed();
      await leaveRunning(group);
      const before = cloud.simulator.calls.length;
      let ended = false;
      const retry = cloud.set(group, B).finally(() => (ended = true));
      const looks = () => cloud.simulator.calls.slice(before).filter(cloud.simulator.match(subject.reads[0]));
      await until(() => ended || looks().length >= 2);
      expect(ended).toBe(false);
      cloud.simulator.finishOperations();
      await retry;
      expect([cloud.simulator.imageOf(group), subject.made(group)]).toEqual([B, 1]);
    });

    test('a retry copes when the cloud has forgotten it', async () => {
      const group = seed();
      const { saved } = await leaveRunning(group);
      cloud.simulator.finishOperations();
      cloud.simulator.state.operations = {};
      await cloud.set(group, B, new Attempt(saved));
      expect(cloud.simulator.imageOf(group)).toBe(B);
    });

    test("if it ends in a refusal, the set blocks with the cloud's message", async () => {
      const group = seed();
      cloud.simulator.failOperation(action, { status: 400, code: 'Policy', message: 'A policy forbids it.' });
      await expect(cloud.set(group, B)).rejects.toMatchObject(blocked('RequestRejected', 'A policy forbids it.'));
      expect(await cloud.read(group, B)).toEqual({ image: A, upToDate: false });
    });

    test('if it ends in an internal error, a retry starts another', async () => {
      const group = seed();
      const attempt = new Attempt();
      cloud.simulator.failOperation(action, INTERNAL);
      const transient = { name: 'Error', message: expect.stringContaining(INTERNAL.message) };
      await expect(cloud.set(group, B, attempt)).rejects.toMatchObject(transient);
      await cloud.set(group, B, new Attempt(attempt.saved));
      expect(cloud.simulator.imageOf(group)).toBe(B);
    });
  });
}
