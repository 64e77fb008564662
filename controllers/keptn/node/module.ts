import { allow, defineModule, defineProvider } from '../../../index.ts';
import { keptn, keptnWorkload } from '../keptn-workload.controller.ts';
import { KeptnConfig, KeptnWorkload, KeptnWorkloadVersion } from '../kinds.ts';

const KEPTN_NAMESPACE = { setting: 'KEPTN_NAMESPACE', default: 'keptn-system' };

const provider = defineProvider({
  service: keptn,
  configure(env) {
    const namespace = env.namespace(KEPTN_NAMESPACE.setting) ?? KEPTN_NAMESPACE.default;
    return {
      create: async (host) => (await import('./activities.ts')).createKeptnActivities(host.kubernetes(), namespace),
    };
  },
});

export default defineModule({
  controllers: new URL('..', import.meta.url),
  providers: [provider],
  rbac: {
    [keptnWorkload.name]: {
      controller: [
        allow(['patch'], KeptnWorkload, { subresource: 'status' }),
        allow(['create', 'patch'], KeptnWorkloadVersion),
        allow(['list'], KeptnConfig, { namespace: KEPTN_NAMESPACE }),
      ],
    },
  },
  health: {
    [keptnWorkload.name]: {
      ready: {
        any: [{ not: { has: ['spec'] } }, { field: ['status', 'currentVersion'], equals: [['spec', 'version']] }],
      },
    },
  },
  replaces: [
    {
      controller: keptnWorkload,
      name: "Keptn's lifecycle operator",
      deployment: 'lifecycle-operator',
      // Keptn's webhook writes the spec, and its other controllers write the versions, under this same field manager.
      managers: ['manager'],
      harmless: true,
      remedy: 'Leave it running for its other controllers. It names versions as Steward does, so none is duplicated.',
    },
  ],
});
