import path from 'node:path';
import { ensureTools } from '../../../cli/bootstrap/tools.js';
import { EXAMPLES, type DemoFactory } from '../../../infra/sandbox/demo.ts';
import { filesIn } from '../../../infra/sandbox/images.ts';
import { commandLine } from '../../../infra/sandbox/shell.ts';

const MANIFEST = 'cluster-extension.yaml';
const DEPLOYMENT = ['deployment', 'reminder', '-n', 'reminder-system'];

/** The kubectl arguments that write the status that the Deployment controller would, once the pod has started. */
function rollOut(observedGeneration: number): string[] {
  const status = { observedGeneration, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1 };
  return ['patch', ...DEPLOYMENT, '--subresource', 'status', '--type', 'merge', '-p', JSON.stringify({ status })];
}

export const demo: DemoFactory = async (_, registry) => {
  const filesOf = (folder: string) => filesIn(path.join(EXAMPLES, 'extension', folder));
  for (const major of [1, 2]) {
    await registry.seed(`reminder-bundle:${major}.0.0`, { layers: [await filesOf(`v${major}`)] });
  }
  const labels = { 'operators.operatorframework.io.index.configs.v1': '/configs' };
  await registry.seed('operators:latest', { layers: [await filesOf('catalog')], labels });

  return {
    manifest: MANIFEST,
    workflows: ['cluster-catalog-v1/operators', 'cluster-extension/reminder'],
    env: { STEWARD_HELM_PROGRAM: (await ensureTools(['helm'])).helm },

    async result({ kubernetes: { kubectl } }) {
      const bundle = '-o=jsonpath={.status.install.bundle.name}';
      const name = await kubectl(['get', 'clusterextension', 'reminder', '--ignore-not-found', bundle]);
      return name && `Installed from the catalog: ${name}. No pod runs, so its Deployment's status is written by hand.`;
    },

    afterResult: ({ kubernetes }) => kubernetes.kubectl(rollOut(1)),

    tryThis: {
      'Look up an operator in the catalogs': ['steward catalog show reminder'],
      'Preview its upgrade, which exits with 9 because there are changes': [
        `sed 's/version: 1.x/version: 2.x/' ${commandLine(path.join(EXAMPLES, MANIFEST))} | steward plan -f -`,
      ],
      'Make that upgrade, which then waits for the new pod': [
        `kubectl patch clusterextension reminder --type merge -p '{"spec":{"source":{"catalog":{"version":"2.x"}}}}'`,
        `kubectl wait clusterextension reminder --for 'jsonpath={.status.install.bundle.version}=2.0.0'`,
        'helm history reminder -n reminder-system',
        'kubectl get clusterextension reminder',
      ],
      'Report that pod as started, as the Deployment controller would': [
        commandLine('kubectl', ...rollOut(2)),
        'kubectl wait clusterextension reminder --for condition=Available',
      ],
    },
  };
};
