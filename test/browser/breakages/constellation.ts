import { createGroup, createVersion } from '../../support/constellation.ts';

const AZURE_UPDATE = 'VirtualMachineScaleSets.Update';

const withSpec =
  (spec) =>
  async ({ world, clouds: { gcp } }) => {
    const resource = await createGroup(world, gcp, { spec });
    const repair = () => resource.patch({ spec: { nodeImage: resource.version.name, groupId: resource.groupId } });
    return { resource, repair };
  };

/** A converged group that is then asked for a new image. `prepare` breaks its cloud first, and returns the repair. */
const moving =
  (name, prepare) =>
  async ({ world, clouds: { [name]: cloud } }) => {
    const resource = await createGroup(world, cloud);
    await resource.settles('Converged');
    const repair = await prepare(resource, cloud);
    await resource.version.want(cloud.NEW);
    return { resource, repair, unwatched: true };
  };

const failing = (name, action, error) =>
  moving(name, (group, cloud) => {
    let broken = true;
    const isIt = group.calls(action);
    cloud.fail(action, error, { match: (call) => broken && isIt(call), times: Infinity });
    return () => (broken = false);
  });

export const constellation = [
  {
    what: 'a group that names a missing NodeVersion',
    shows: ['Blocked', 'NodeVersionMissing', 'NodeVersion absent does not exist'],
    async cause({ world, clouds: { aws } }) {
      const resource = await createGroup(world, aws, { nodeVersion: { name: 'absent' } });
      return { resource, repair: () => createVersion(world, aws.NEW, 'absent') };
    },
  },
  {
    what: 'a group that names no NodeVersion',
    shows: ['Blocked', 'IncompleteSpec', 'spec.nodeImage is empty'],
    cause: withSpec({ nodeImage: '' }),
  },
  {
    what: 'a group with a malformed ID',
    shows: ['Blocked', 'MalformedGroupId', 'must be projects/PROJECT'],
    cause: withSpec({ groupId: 'projects/sandbox/groups/pool' }),
  },
  {
    what: 'a group that the cloud does not have',
    shows: ['Blocked', 'GroupNotFound', 'was not found'],
    cause: withSpec({ groupId: 'projects/sandbox/zones/z/instanceGroupManagers/absent' }),
  },
  {
    what: 'a group whose image the cloud does not have',
    shows: ['Blocked', 'ImageRejected', 'ami-00000003'],
    async cause({ world, clouds: { aws } }) {
      const resource = await createGroup(world, aws, { nodeVersion: await createVersion(world, aws.image(3)) });
      return { resource, repair: () => resource.version.want(aws.NEW) };
    },
  },
  {
    what: 'a group that shares a template with one that wants another image',
    shows: ['Blocked', 'ImageConflict', 'but wants image'],
    async cause({ world, clouds: { aws } }) {
      const [resource, other] = [
        await createGroup(world, aws, { template: 'shared' }),
        await createGroup(world, aws, { template: 'shared' }),
      ];
      await Promise.all([resource.settles('Converged'), other.settles('Converged')]);
      await resource.version.want(aws.NEW);
      return { resource, repair: () => resource.version.want(aws.OLD) };
    },
  },
  {
    what: 'a group of a kind that Steward cannot update',
    shows: ['Blocked', 'UnsupportedGroup', 'no virtual machine profile'],
    cause: moving('azure', (group, azure) => {
      const { properties } = azure.scaleSetOf(group.groupId);
      const profile = properties.virtualMachineProfile;
      delete properties.virtualMachineProfile;
      return () => (properties.virtualMachineProfile = profile);
    }),
  },
  {
    what: 'a group whose image something else changes back',
    shows: ['Blocked', 'ImageNotApplied', 'something else may be changing it'],
    cause: moving('azure', (group, azure) => {
      let broken = true;
      const isRead = group.calls('VirtualMachineScaleSets.Get');
      azure.inject({ match: (call) => broken && isRead(call) && void azure.changeImage(group.groupId, azure.OLD) });
      return () => (broken = false);
    }),
  },
  {
    what: 'a group that the cloud is still updating',
    shows: ['Waiting', 'UpdateInProgress', 'still updating'],
    cause: moving('azure', (group, azure) => {
      azure.changeImage(group.groupId, azure.NEW);
      const { properties } = azure.scaleSetOf(group.groupId);
      properties.provisioningState = 'Updating';
      return () => (properties.provisioningState = 'Succeeded');
    }),
  },
  {
    what: 'a group whose update the cloud rejects',
    shows: ['Blocked', 'RequestRejected', 'The size is not offered'],
    cause: failing('azure', AZURE_UPDATE, { status: 400, code: 'BadRequest', message: 'The size is not offered.' }),
  },
  {
    what: 'a group that Steward may not update',
    shows: ['Retrying', 'PassFailed', 'not authorized'],
    cause: failing('aws', 'CreateLaunchTemplateVersion', {
      status: 403,
      code: 'UnauthorizedOperation',
      message: 'You are not authorized to perform this operation.',
    }),
  },
  {
    what: 'a group whose cloud is down',
    shows: ['Retrying', 'PassFailed', 'Something broke'],
    cause: failing('azure', 'VirtualMachineScaleSets.Get', {
      status: 500,
      code: 'InternalError',
      message: 'Something broke.',
    }),
  },
];
