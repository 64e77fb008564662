import { Simulator } from '../../infra/sandbox/simulators/simulator.ts';
import { crdsOf } from '../../workers/program/crds.ts';
import { machine, Machine, namesake, relic, Relic } from '../fixtures/machines/controller.ts';
import { eventually } from './eventually.ts';
import { node } from './program.ts';
import { useWorld } from './world.ts';

const MAIN = 'test/fixtures/machines/main.ts';

/** A cloud that makes a new machine for every request, whatever its name or token. */
class Cloud extends Simulator {
  #machines = [];

  handle({ url, body }) {
    const { name, id, size } = JSON.parse(body);
    if (url.pathname === '/create') this.#machines.push({ name, size, id: `vm-${this.#machines.length + 1}` });
    if (url.pathname === '/remove') this.#machines.find((one) => one.id === id).removed = true;
    if (url.pathname === '/issue') return { status: 200, body: { id: `issued-to-${name}` } };
    return { status: 200, body: { id: this.machines(name).findLast(({ removed }) => !removed)?.id } };
  }

  machines(name) {
    return this.#machines.filter((one) => one.name === name);
  }

  add(name) {
    return this.handle({ url: { pathname: '/create' }, body: JSON.stringify({ name }) }).body.id;
  }

  /** The bodies of the requests for one action and machine. */
  requests(action, name) {
    return this.calls.filter(isAbout(action, name)).map(({ body }) => JSON.parse(body));
  }

  strike(action, name, fault) {
    this.inject({ ...fault, match: isAbout(action, name) });
  }

  /** Holds the next such request until it is released. */
  hold(action, name, fault) {
    const { promise, resolve } = Promise.withResolvers();
    const before = this.requests(action, name).length;
    this.strike(action, name, { hold: promise, ...fault });
    return {
      release: resolve,
      arrived: () => eventually(() => expect(this.requests(action, name).length).toBeGreaterThan(before)),
    };
  }
}

function isAbout(action, name) {
  return ({ url, body }) => url.pathname === `/${action}` && JSON.parse(body).name === name;
}

/** A stack with the machine controller's CRDs and its cloud. */
export function useMachines() {
  const outdated = { ...relic, kind: { ...Relic, crd: {} } };
  const world = useWorld({ crds: crdsOf([machine, outdated, namesake]) });
  const cloud = new Cloud();
  let environment;
  beforeAll(() => cloud.listen());
  afterAll(() => cloud.close());

  return {
    world,
    cloud,
    startMachines: async ({ env, ...options } = {}) => {
      const workflows = 'test/fixtures/machines/controller.ts';
      const steward = await world.startSteward({
        main: MAIN,
        workflows,
        env: { CLOUD_URL: cloud.url, ...env },
        ...options,
      });
      environment = steward.daemon.spec.env;
      return steward;
    },
    createMachine: (name, spec = {}, namespace = 'default') =>
      world.create('machine', Machine, { metadata: { namespace, name }, spec }),
    command: (...words) => node([MAIN, ...words], environment),
  };
}
