import { createClusterActivities } from '../../activities/cluster/index.ts';
import { clusterService } from '../../workflows/lifecycle/cluster.ts';
import { defineProvider } from '../provider.ts';

export const clusterProvider = defineProvider({
  service: clusterService,
  configure: () => ({
    create: (host) => createClusterActivities(host.cluster(), host),
  }),
});
