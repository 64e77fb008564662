import { allow, defineModule, defineProvider } from '../../../index.ts';
import { NodeVersion, ScalingGroup } from '../kinds.ts';
import { cloud, constellation, scalingGroup } from '../scaling-group.controller.ts';

const cloudProvider = defineProvider({
  service: cloud,
  // One read and one set together describe a launch template four times, and EC2 allows 20 such calls a second.
  rateLimit: 10,
  configure(env) {
    const config = {
      provider: env.oneOf('CONSTEL_CSP', ['aws', 'gcp', 'azure']),
      gcpEndpoint: env.url('STEWARD_GCP_ENDPOINT'),
      azureEndpoint: env.url('STEWARD_AZURE_ENDPOINT'),
    };
    return { create: async () => (await import('../../../activities/cloud/index.ts')).createCloudActivities(config) };
  },
});

const constellationProvider = defineProvider({
  service: constellation,
  configure: () => ({
    create: async (host) => (await import('./activities.ts')).createConstellationActivities(host.kubernetes()),
  }),
});

export default defineModule({
  controllers: new URL('..', import.meta.url),
  providers: [cloudProvider, constellationProvider],
  rbac: {
    [scalingGroup.name]: {
      controller: [allow(['list'], ScalingGroup), allow(['list'], NodeVersion)],
    },
  },
  health: { [scalingGroup.name]: { ready: { condition: 'Outdated', status: 'False' } } },
  replaces: [
    {
      controller: scalingGroup,
      name: "Constellation's node operator",
      deployment: 'constellation-operator-controller-manager',
      managers: ['node-operator', 'manager'],
      policy: 'steward-scaling-group',
      remedy:
        "Deny its writes to scalinggroups/status: apply Steward's examples/scaling-group-policy.yaml with kubectl. " +
        'Do not clear its CONSTEL_CSP setting, or it will delete the ScalingGroups.',
    },
  ],
});
