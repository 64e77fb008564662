import { paginateDescribeAutoScalingGroups, UpdateAutoScalingGroupCommand } from '@aws-sdk/client-auto-scaling';
import type { AutoScalingGroup } from '@aws-sdk/client-auto-scaling';
import { BlockedError } from '../../../resources/errors.ts';
import type { AwsGroup } from '../group-id.ts';
import { conflictWith, unsupported, type ConflictingGroup } from '../provider.ts';
import type { Api } from './api.ts';

const NAMES_PER_REQUEST = 50;

/** What a group launches. */
export interface Launch {
  templateId: string;
  /** `$Default`, `$Latest` or a number. */
  version: string;
}

export async function describeGroup(api: Api, group: AwsGroup): Promise<Launch & { found: AutoScalingGroup }> {
  const [found] = await describeGroups(api, [group.name]);
  // AWS answers an unknown name with an empty list, so there is no error message to pass on.
  if (!found) throw new BlockedError('GroupNotFound', `AWS has no Auto Scaling group ${group.name} in this region`);

  const launch = launchOf(found);
  if (!launch) throw unsupported(group, 'uses a launch configuration: move it to a launch template');
  const overrides = found.MixedInstancesPolicy?.LaunchTemplate?.Overrides ?? [];
  if (overrides.some((override) => override.LaunchTemplateSpecification ?? override.ImageId)) {
    throw unsupported(group, 'has an override with a launch template or image of its own: remove it');
  }
  return { ...launch, found };
}

export function isPinned({ version }: Launch): boolean {
  return !version.startsWith('$');
}

/**
 * Blocks if changing this group would change a conflicting group too. Neither group wins, not even the first: a group
 * that was changed indirectly would keep reporting an image that it no longer launches.
 */
export async function checkForConflicts(api: Api, own: Launch, conflicts: ConflictingGroup[]): Promise<void> {
  const found = await describeGroups(api, [...new Set(conflicts.map((other) => other.group.name))]);
  const launches = new Map(found.map((group) => [group.AutoScalingGroupName, launchOf(group)]));
  for (const other of conflicts) {
    const theirs = launches.get(other.group.name);
    if (theirs?.templateId !== own.templateId) continue;
    // Every new version becomes the latest, even one that is created for a pinned group.
    if (theirs.version === '$Latest' || (theirs.version === '$Default' && !isPinned(own))) {
      throw conflictWith(other, `launches version ${theirs.version} of the same launch template ${own.templateId}`);
    }
  }
}

export async function pinGroup(api: Api, found: AutoScalingGroup, { templateId, version }: Launch): Promise<void> {
  // AWS returns both a template's ID and its name, but rejects a request that has both.
  const template = { LaunchTemplateId: templateId, Version: version };
  const { AutoScalingGroupName, MixedInstancesPolicy: policy } = found;
  const mixedTemplate = { ...policy?.LaunchTemplate, LaunchTemplateSpecification: template };
  const change = policy
    ? { MixedInstancesPolicy: { ...policy, LaunchTemplate: mixedTemplate } }
    : { LaunchTemplate: template };
  await api.write(`update group ${AutoScalingGroupName}`, ({ autoScaling }, options) =>
    autoScaling.send(new UpdateAutoScalingGroupCommand({ AutoScalingGroupName, ...change }), options),
  );
}

function launchOf(group: AutoScalingGroup): Launch | undefined {
  const template = group.LaunchTemplate ?? group.MixedInstancesPolicy?.LaunchTemplate?.LaunchTemplateSpecification;
  if (!template?.LaunchTemplateId) return undefined;
  return { templateId: template.LaunchTemplateId, version: template.Version || '$Default' };
}

async function describeGroups(api: Api, names: string[]): Promise<AutoScalingGroup[]> {
  const groups: AutoScalingGroup[] = [];
  for (let start = 0; start < names.length; start += NAMES_PER_REQUEST) {
    const query = { AutoScalingGroupNames: names.slice(start, start + NAMES_PER_REQUEST), IncludeInstances: false };
    const pages = await api.read('describe Auto Scaling groups', ({ autoScaling }, options) =>
      Array.fromAsync(paginateDescribeAutoScalingGroups({ client: autoScaling }, query, options)),
    );
    groups.push(...pages.flatMap((page) => page.AutoScalingGroups ?? []));
  }
  return groups;
}
