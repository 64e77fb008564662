import path from 'node:path';
import { ensureTools } from '../../../cli/bootstrap/tools.js';
import { EXAMPLES, type DemoFactory } from '../../../infra/sandbox/demo.ts';
import { filesIn } from '../../../infra/sandbox/images.ts';

export const demo: DemoFactory = async (_, registry) => {
  for (const version of ['v1', 'v2']) {
    await registry.seed(`greeter:${version}`, { layers: [await filesIn(path.join(EXAMPLES, 'bundle', version))] });
  }

  return {
    manifest: 'bundle.yaml',
    workflows: ['bundle/greeter-v1', 'bundle/greeter-v2', 'bundle-instance/greeter'],
    env: { STEWARD_HELM_PROGRAM: (await ensureTools(['helm'])).helm },

    async result({ kubernetes: { kubectl } }) {
      const name = await kubectl(['get', 'bundleinstances', '-o', 'jsonpath={.items[*].status.installedBundleName}']);
      return name && `Installed with Helm: ${name}`;
    },

    tryThis: {
      'Upgrade an operator': [
        `kubectl patch bundleinstance greeter --type merge -p '{"spec":{"bundleName":"greeter-v2"}}'`,
        `kubectl wait bundleinstance greeter --for 'jsonpath={.status.installedBundleName}=greeter-v2'`,
        'helm history greeter -n greeter-system',
      ],
    },
  };
};
