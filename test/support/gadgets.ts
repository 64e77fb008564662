import { crdsOf } from '../../workers/program/crds.ts';
import { gadget, Gadget, rack } from '../fixtures/gadgets/controller.ts';
import { useWorld } from './world.ts';

/** A stack with the CRDs of the gadget and rack controllers. */
export function useGadgets() {
  const world = useWorld({ crds: crdsOf([gadget, rack]) });
  return {
    world,
    startGadgets: (options) =>
      world.startSteward({
        main: 'test/fixtures/gadgets/main.ts',
        workflows: 'test/fixtures/gadgets/controller.ts',
        ...options,
      }),
    createGadget: (name, spec, namespace = 'default') =>
      world.create('gadget', Gadget, { metadata: { namespace, name }, spec }),
  };
}
