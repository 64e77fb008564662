import { Simulator } from '../../infra/sandbox/simulators/simulator.ts';
import { crdsOf } from '../../workers/program/crds.ts';
import { widget, Widget } from '../fixtures/widgets/controller.ts';
import { eventually } from './eventually.ts';
import { useWorld } from './world.ts';

/** `PendingActivityState` in Temporal's API. */
const CANCEL_REQUESTED = 3;

/** The outside system of the widget controller. */
class Vendor extends Simulator {
  /** Each call that took effect. */
  #effects = [];

  handle({ method, body }) {
    this.#effects.push({ method, at: Date.now(), ...JSON.parse(body) });
    return { status: 204 };
  }

  effects(name, method = 'PUT') {
    return this.#effects.filter((effect) => effect.name === name && effect.method === method);
  }

  attempts(name, method = 'PUT') {
    return this.calls.filter((call) => call.url.pathname === `/${name}` && call.method === method);
  }

  /** Strikes the calls about one widget until the function that it returns is called. */
  strike(name, { method = 'PUT', ...fault }) {
    let active = true;
    const match = (call) => active && call.url.pathname === `/${name}` && call.method === method;
    this.inject({ times: Infinity, ...fault, match });
    return () => (active = false);
  }

  /** Holds the next order for a widget until the function that it returns is called. */
  hold(name) {
    const { promise, resolve } = Promise.withResolvers();
    this.strike(name, { hold: promise, times: 1 });
    return resolve;
  }
}

/** A stack with the widget controller's CRDs and its vendor. */
export function useWidgets() {
  const world = useWorld({ crds: crdsOf([widget]) });
  const vendor = new Vendor();
  beforeAll(() => vendor.listen());
  afterAll(() => vendor.close());

  return {
    world,
    vendor,
    startWidgets: ({ env, ...options } = {}) =>
      world.startSteward({
        main: 'test/fixtures/widgets/main.ts',
        workflows: 'test/fixtures/widgets/controller.ts',
        env: { VENDOR_URL: vendor.url, ...env },
        ...options,
      }),
    createWidget: (name, spec = {}, metadata = {}) =>
      world.create('widget', Widget, { metadata: { namespace: 'default', name, ...metadata }, spec }),
  };
}

/** By the third heartbeat after its cancellation, an activity has long heard of it. */
export function untilCancelIsHeard(widget) {
  const beats = new Set();
  return eventually(async () => {
    const [{ state, lastHeartbeatTime }] = (await widget.describe()).raw.pendingActivities;
    if (state === CANCEL_REQUESTED) beats.add(String(lastHeartbeatTime?.seconds));
    expect(beats.size).toBeGreaterThan(3);
  });
}
