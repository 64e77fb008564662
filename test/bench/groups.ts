/** Scaling groups on the simulated AWS, for one contender. */
import { NodeVersion, ScalingGroup } from '../../controllers/constellation/kinds.ts';
import { AwsSimulator } from '../../infra/sandbox/simulators/aws/index.ts';

export const imageOf = (version) => `ami-${String(version).padStart(8, '0')}`;

export async function withAws(action) {
  const aws = await new AwsSimulator().listen();
  for (const version of [1, 2]) aws.addImage(imageOf(version));
  return action(aws).finally(() => aws.close());
}

/** The shape of a fleet of groups that share one NodeVersion, which `release` moves on. */
export async function groupsOn(rig, aws, nodeImage) {
  const nodeVersion = await rig.add(NodeVersion, { metadata: { name: nodeImage }, spec: { image: imageOf(1) } });
  return {
    kind: ScalingGroup,
    spec: (_, name) => ({ nodeImage, groupId: aws.addGroup(name, { image: imageOf(1) }) }),
    shows: ({ status }, version) => status?.imageReference === imageOf(version),
    release: () => nodeVersion.patch({ spec: { image: imageOf(2) } }),
  };
}
