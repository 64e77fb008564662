import type { DemoFactory } from '../../../infra/sandbox/demo.ts';
import { commandLine } from '../../../infra/sandbox/shell.ts';
import { AwsSimulator } from '../../../infra/sandbox/simulators/aws/index.ts';

const GROUPS = ['fleet-canary', 'fleet-a', 'fleet-b'];
const IMAGES = { first: 'ami-00000002', good: 'ami-00000003', missing: 'ami-00000bad' };
const WATCH = 'steward rollout status fleet --watch';

export const demo: DemoFactory = async (_workspace, _registry, earlier) => {
  // Steward has one endpoint for AWS, so these groups live in the cloud of the scaling groups' demo.
  const simulators = earlier.flatMap(({ simulated = [] }) => simulated.map(({ simulator }) => simulator));
  const aws = simulators.find((simulator) => simulator instanceof AwsSimulator);
  if (!aws) throw new Error('the demo of change policies must come after a demo that simulates AWS');
  for (const name of GROUPS) {
    const exists = aws.state.groups.some(({ AutoScalingGroupName }) => AutoScalingGroupName === name);
    if (!exists) aws.addGroup(name, { image: IMAGES.first });
  }

  return {
    manifest: 'change-policy.yaml',
    workflows: [...GROUPS.map((name) => `scaling-group/${name}`), 'change-policy/fleet'],

    async result({ kubernetes: { kubectl } }) {
      const phase = await kubectl([
        'get',
        'changepolicy',
        'fleet',
        '--ignore-not-found',
        '-o=jsonpath={.status.phase}',
      ]);
      return phase && `Rollout: ${phase}`;
    },

    tryThis: {
      'Roll out an image in waves: the canary changes and soaks, and the other groups wait': [setImage(IMAGES.good)],
      'Approve the rest of the rollout': [`steward rollout approve fleet && ${WATCH}`],
      'Watch a bad image halt at the canary': [`${setImage(IMAGES.missing)} && ${WATCH}`],
    },
  };
};

function setImage(image: string): string {
  return commandLine(
    'kubectl',
    'patch',
    'nodeversion',
    'fleet',
    '--type',
    'merge',
    '-p',
    JSON.stringify({ spec: { image } }),
  );
}
