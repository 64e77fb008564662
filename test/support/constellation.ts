import { NodeVersion, ScalingGroup } from '../../controllers/constellation/kinds.ts';
import { AwsSimulator } from '../../infra/sandbox/simulators/aws/index.ts';
import { AzureSimulator } from '../../infra/sandbox/simulators/azure/index.ts';
import { GcpSimulator } from '../../infra/sandbox/simulators/gcp/index.ts';

/** The three clouds. Each has the images `OLD` and `NEW`, and lacks `image(3)`. */
export function useClouds() {
  const stock = (cloud, image) => {
    for (const release of [1, 2]) cloud.addImage(image(release));
    return Object.assign(cloud, { image, OLD: image(1), NEW: image(2) });
  };
  const aws = stock(new AwsSimulator(), (n) => `ami-0000000${n}`);
  const gcp = stock(new GcpSimulator(), (n) => `projects/sandbox/global/images/node-${n}`);
  const azure = stock(new AzureSimulator(), (n) => `/communityGalleries/g/images/node/versions/${n}.0.0`);
  const all = [aws, gcp, azure];
  beforeAll(() => Promise.all(all.map((cloud) => cloud.listen())));
  afterAll(() => Promise.all(all.map((cloud) => cloud.close())));
  return { aws, gcp, azure, all, environment: () => Object.assign({}, ...all.map((cloud) => cloud.environment)) };
}

let count = 0;
/** No such name is part of another, nor ends in a number that GCP's templates would count on from. */
const newName = (stem) => `${stem}-${++count}x`;

export async function createVersion(world, image, name = newName('version')) {
  const version = await world.add(NodeVersion, { metadata: { name }, spec: { image } });
  return Object.assign(version, { want: (next) => version.patch({ spec: { image: next } }) });
}

/** A cloud group on the old image, and its ScalingGroup. Unless it is given a NodeVersion, it gets one that agrees. */
export async function createGroup(world, cloud, { nodeVersion, spec, labels, ...options } = {}) {
  const name = newName('pool');
  const groupId = cloud.addGroup(name, { image: cloud.OLD, ...options });
  const version = nodeVersion ?? (await createVersion(world, cloud.OLD));
  const draft = { metadata: { name, labels }, spec: { nodeImage: version.name, groupId, ...spec } };
  const group = await world.create('scaling-group', ScalingGroup, draft);

  return Object.assign(group, {
    groupId,
    version,
    launches: () => cloud.imageOf(groupId),
    reports: (image, outdated) => group.reaches({ status: statusOf(image, outdated) }),

    /** Picks this group's calls of an action. EC2 knows a group only by its template. */
    calls(action) {
      return cloud.match(action, action.includes('LaunchTemplate') ? cloud.templateOf(groupId).id : name);
    },

    /** Holds its next call of an action until `release` is called. */
    hold(action, fault) {
      const [gate, arrival] = [Promise.withResolvers(), Promise.withResolvers()];
      const isIt = group.calls(action);
      const match = (call) => isIt(call) && (arrival.resolve(), true);
      cloud.inject({ match, hold: gate.promise, ...fault });
      return { arrived: arrival.promise, release: gate.resolve };
    },
  });
}

/** Our part of a ScalingGroup's status. */
export function statusOf(imageReference, outdated = false) {
  const condition = outdated
    ? {
        status: 'True',
        reason: 'ScalingGroupNodeImageOutOfDate',
        message: 'Scaling group will not use the latest image when creating new nodes',
      }
    : {
        status: 'False',
        reason: 'ScalingGroupNodeImageUpToDate',
        message: 'Scaling group will use the latest image when creating new nodes',
      };
  const conditions = expect.arrayContaining([expect.objectContaining({ type: 'Outdated', ...condition })]);
  return { imageReference, conditions };
}
