import { createClusterActivities } from '../../activities/kubernetes/activities.ts';
import { clusterService } from '../../workflows/lifecycle/cluster.ts';
import { defineProvider } from '../program/provider.ts';

export const clusterProvider = defineProvider({
  service: clusterService,
  configure: () => ({
    create: (host) => createClusterActivities(host.cluster(), host),
  }),
});
