import { HELM_BINARY } from '../../../activities/helm/binary.ts';
import { allow, defineModule } from '../../../index.ts';
import { clusterExtension } from '../cluster-extension.controller.ts';
import { release } from '../release.ts';
import { RESOLVER_RULES, resolverProvider } from './catalog/provider.ts';
import { releaseProvider } from './release/provider.ts';

export default defineModule({
  controllers: new URL('..', import.meta.url),
  providers: [resolverProvider, releaseProvider],
  rbac: {
    [clusterExtension.name]: {
      registry: RESOLVER_RULES,
      // A bundle grants any permissions that it likes, and Kubernetes only lets an account grant those that it has.
      helm: [allow(['*'], { group: '*', plural: '*' })],
    },
  },
  binaries: [{ ...HELM_BINARY, role: release.role }],
  health: {
    [clusterExtension.name]: {
      ready: {
        all: [
          { condition: 'Progressing', status: 'True', reason: 'Succeeded' },
          { condition: 'Available', status: 'True' },
        ],
      },
    },
  },
  replaces: [
    {
      controller: clusterExtension,
      name: 'operator-controller',
      deployment: 'operator-controller-controller-manager',
      managers: ['operator-controller'],
      remedy:
        'Scale operator-controller to zero. Keep its CRD, and keep its namespace until Steward has taken over every ' +
        'extension, because that holds their releases.',
    },
  ],
});
