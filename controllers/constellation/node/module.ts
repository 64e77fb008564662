import { createCloudActivities } from '../../../activities/cloud/index.ts';
import { defineProvider } from '../../../index.ts';
import { cloud } from '../scaling-group.controller.ts';

export const cloudProvider = defineProvider({
  service: cloud,
  // A read and a set describe a launch template four times between them, and EC2 allows 20 of those a second.
  rateLimit: 10,
  configure(env) {
    const config = {
      provider: env.oneOf('CONSTEL_CSP', ['aws', 'gcp', 'azure']),
      gcpEndpoint: env.url('STEWARD_GCP_ENDPOINT'),
      azureEndpoint: env.url('STEWARD_AZURE_ENDPOINT'),
    };
    return { create: () => createCloudActivities(config) };
  },
});
