import { createConstellationActivities } from '../../controllers/constellation/node/activities.ts';
import { constellation } from '../../controllers/constellation/scaling-group.controller.ts';
import { defineProvider } from '../program/provider.ts';

export const constellationProvider = defineProvider({
  service: constellation,
  configure: () => ({ create: (host) => createConstellationActivities(host.cluster()) }),
});
