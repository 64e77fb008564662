import net from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, afterEach, beforeAll, beforeEach, expect, jest } from '@jest/globals';
import type { Call } from '../../../../activities/call.ts';
import { createCloudActivities, type SetGroupImage } from '../../../../activities/cloud/index.ts';
import type { CloudSimulator } from '../../../../infra/sandbox/simulators/cloud.ts';
import { StaleError } from '../../../../resources/errors.ts';

/** One attempt's `Call`, with handles to cut it short. */
export class Attempt implements Call {
  readonly #controller = new AbortController();
  readonly signal = this.#controller.signal;
  readonly writeSignal = this.signal;
  readonly lastCheckpoint: unknown;
  saved: unknown;
  expired = false;

  constructor(lastCheckpoint?: unknown) {
    this.lastCheckpoint = lastCheckpoint;
  }

  checkDeadline() {
    if (this.expired) throw new StaleError('too old');
  }

  checkpoint(progress: unknown) {
    this.saved = JSON.parse(JSON.stringify(progress));
  }

  abort() {
    this.#controller.abort(new Error('interrupted'));
  }
}

export async function until(condition: () => unknown) {
  const end = Date.now() + 30_000;
  while (!condition()) {
    if (Date.now() > end) throw new Error(`Still false: ${condition.toString()}`);
    await sleep(5);
  }
}

export function blocked(reason: string, text: string) {
  return { name: 'BlockedError', reason, message: expect.stringContaining(text) };
}

/** Refuses every connection beyond loopback before it is made, and fails the test that tried. */
export function stayOnLoopback() {
  const hosts: string[] = [];
  beforeAll(() => {
    const connect = Reflect.get(net.Socket.prototype, 'connect');
    jest.spyOn(net.Socket.prototype, 'connect').mockImplementation(function (this: net.Socket, ...args) {
      const [{ host }] = args.flat();
      hosts.push(host);
      if (host !== '127.0.0.1') throw new Error(`Refused a connection to ${host}`);
      return Reflect.apply(connect, this, args);
    });
  });
  afterEach(() => expect(hosts.filter((host) => host !== '127.0.0.1')).toEqual([]));
  afterAll(() => jest.restoreAllMocks());
  return hosts;
}

/** Gives each test an empty simulator, and activities that point at it. */
export function useCloud<S extends CloudSimulator>(create: () => S) {
  let activities: ReturnType<typeof createCloudActivities>;
  const cloud = {
    simulator: create(),
    read: (groupId: string, image = '', call = new Attempt()) => activities.readGroupImage({ groupId, image }, call),
    set: (groupId: string, image: string, call = new Attempt(), rivals: SetGroupImage['rivals'] = []) =>
      activities.setGroupImage({ groupId, image, rivals }, call),
    check: (groupId: string, image: string, rivals: SetGroupImage['rivals']) =>
      activities.checkRivals({ groupId, image, rivals }, new Attempt()),
    async start(simulator: S) {
      await cloud.simulator.close();
      cloud.simulator = await simulator.listen();
      Object.assign(process.env, simulator.environment);
      const { STEWARD_GCP_ENDPOINT: gcpEndpoint, STEWARD_AZURE_ENDPOINT: azureEndpoint } = simulator.environment;
      activities = createCloudActivities({ gcpEndpoint, azureEndpoint });
    },
  };
  beforeAll(() => cloud.start(create()));
  // Emptied in place, since a new address would need new clients, and GCP's are slow to make.
  beforeEach(() => Object.assign(cloud.simulator, create(), { url: cloud.simulator.url }).clearFaults());
  afterAll(() => cloud.simulator.close());
  return cloud;
}
