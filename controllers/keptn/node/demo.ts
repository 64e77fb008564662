import type { DemoFactory } from '../../../infra/sandbox/demo.ts';

export const demo: DemoFactory = async () => ({
  manifest: 'keptn-workload.yaml',
  workflows: ['keptn-workload/shop/web'],

  async result({ kubernetes: { kubectl } }) {
    const names = await kubectl(['get', 'kwv', '-n', 'shop', '-o', 'jsonpath={.items[*].metadata.name}']);
    return names && `KeptnWorkloadVersions: ${names}`;
  },

  tryThis: {
    'Deploy a new version': [
      `kubectl patch keptnworkload web -n shop --type merge -p '{"spec":{"version":"2.0.0"}}'`,
      'kubectl get kwv -n shop',
    ],
    'Force a pass, and see why each pass ran': [
      'temporal workflow signal --name reconcile --workflow-id keptn-workload/shop/web',
      'temporal workflow query --name status --workflow-id keptn-workload/shop/web',
    ],
  },
});
