import { allow, defineModule, defineProvider, type HealthTest } from '../../../index.ts';
import { APP_GUID, DROPLET_GUID, Image, ROLLED_OUT, StatefulSet } from '../kinds.ts';
import { cloudFoundry, IMAGES_NAMESPACE, kpackImage, WORKLOADS_NAMESPACE } from '../kpack-image.controller.ts';

const provider = defineProvider({
  service: cloudFoundry,
  rateLimit: 20,
  configure(env) {
    const apiUrl = env.url('CF_API_HOST');
    const uaaUrl = env.url('UAA_ENDPOINT', { assume: 'https' });
    const clientName = env.text('UAA_CLIENT_NAME');
    const [file, value] = [env.text('UAA_CLIENT_SECRET_FILE'), env.text('UAA_CLIENT_SECRET')];
    const clientSecret = file ? { file } : value && { value };
    const skipTlsVerify = env.boolean('CF_SKIP_TLS_VERIFY') ?? false;

    if (apiUrl && uaaUrl && clientName && clientSecret) {
      return {
        create: async () =>
          (await import('../../../activities/cloud-foundry/index.ts')).createCloudFoundryActivities({
            apiUrl,
            uaaUrl,
            clientName,
            clientSecret,
            skipTlsVerify,
          }),
      };
    }
    const required = {
      CF_API_HOST: apiUrl,
      UAA_ENDPOINT: uaaUrl,
      UAA_CLIENT_NAME: clientName,
      'UAA_CLIENT_SECRET_FILE or UAA_CLIENT_SECRET': clientSecret,
    };
    return { missing: Object.entries(required).flatMap(([name, given]) => (given ? [] : name)) };
  },
});

/** For an Image that is ready, this is `pendingRollout` as Argo CD and Flux can test it. */
const ROLLOUT_PENDING: HealthTest = {
  all: [
    { has: ['metadata', 'labels', APP_GUID] },
    { field: ['status', 'latestBuildReason'], equals: ['STACK'] },
    {
      not: {
        field: ['metadata', 'annotations', ROLLED_OUT],
        equals: [['metadata', 'labels', DROPLET_GUID], '=', ['status', 'latestImage']],
      },
    },
  ],
};

export default defineModule({
  controllers: new URL('..', import.meta.url),
  providers: [provider],
  rbac: {
    [kpackImage.name]: {
      controller: [
        allow(['patch'], Image, { namespace: IMAGES_NAMESPACE }),
        allow(['patch'], StatefulSet, { namespace: WORKLOADS_NAMESPACE }),
      ],
    },
  },
  health: {
    [kpackImage.name]: {
      ready: { all: [{ condition: 'Ready', status: 'True' }, { not: ROLLOUT_PENDING }] },
      failed: { condition: 'Ready', status: 'False' },
    },
  },
  replaces: [
    {
      controller: kpackImage,
      name: "Cloud Foundry's Image controller",
      deployment: 'cf-api-controllers',
      // The upstream controller never writes an Image. Only kpack and the CF API do.
      writes: { kind: StatefulSet },
      managers: ['cf-api-controllers'],
      remedy:
        'Delete the RoleBinding cf-api-controllers-service-account-statefulsets-updater in the workloads namespace, ' +
        'and remove it from the manifests that you deploy. Leave the Deployment running for its Build controller.',
    },
  ],
});
