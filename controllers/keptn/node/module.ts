import { defineProvider } from '../../../index.ts';
import { keptn } from '../keptn-workload.controller.ts';
import { createKeptnActivities } from './activities.ts';

export const keptnProvider = defineProvider({
  service: keptn,
  configure(env) {
    const namespace = env.namespace('KEPTN_NAMESPACE') ?? 'keptn-system';
    return { create: (host) => createKeptnActivities(host.cluster(), namespace) };
  },
});
