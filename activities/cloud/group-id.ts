export type Provider = 'aws' | 'gcp' | 'azure';

export interface AwsGroup {
  provider: 'aws';
  name: string;
}

export interface GcpGroup {
  provider: 'gcp';
  project: string;
  scope: 'zones' | 'regions';
  location: string;
  name: string;
}

export interface AzureGroup {
  provider: 'azure';
  subscription: string;
  resourceGroup: string;
  name: string;
}

export type Group = AwsGroup | GcpGroup | AzureGroup;

// The parts go into URLs, so none may contain a query or be a dot segment.
const GCP_ID = /^projects\/(\w[\w.:-]*)\/(zones|regions)\/([\w-]+)\/instanceGroupManagers\/([\w-]+)$/;
const AZURE_ID =
  /^\/subscriptions\/([\w-]+)\/resourceGroups\/([\p{L}\p{N}_.()-]+(?<!\.))\/providers\/Microsoft\.Compute\/virtualMachineScaleSets\/(\w[\w.-]*)$/iu;
const AWS_NAME = /^[^:\p{Cc}]{1,255}$/u;

const FORMS: Record<Provider, string> = {
  aws: 'the name of an Auto Scaling group (not its ARN)',
  gcp: 'projects/PROJECT/zones/ZONE/instanceGroupManagers/NAME, or the same with regions/REGION',
  azure: '/subscriptions/ID/resourceGroups/GROUP/providers/Microsoft.Compute/virtualMachineScaleSets/NAME',
};

export function parseGroupId(groupId: string, provider = providerOf(groupId)): Group | { problem: string } {
  return parse(groupId, provider) ?? { problem: `groupId ${JSON.stringify(groupId)} must be ${FORMS[provider]}` };
}

export function sameGroup(a: Group, b: Group): boolean {
  const [one, other] = [JSON.stringify(a), JSON.stringify(b)];
  return a.provider === 'azure' ? one.toLowerCase() === other.toLowerCase() : one === other;
}

/** Whether a write to one group might change the other. On AWS, different groups can share a launch template. */
export function mayCollide(groupId: string, otherId: string): boolean {
  const [one, other] = [parseGroupId(groupId), parseGroupId(otherId)];
  if ('problem' in one || 'problem' in other) return false;
  return (one.provider === 'aws' && other.provider === 'aws') || sameGroup(one, other);
}

/** A Compute Engine resource's path, from its path or its URL. */
export function gcpPath(uri: string): string {
  return uri.replace(/^https:\/\/(www|compute)\.googleapis\.com\/compute\/(v1|beta)\//i, '');
}

function providerOf(groupId: string): Provider {
  if (/^\/?subscriptions\//i.test(groupId)) return 'azure';
  return /^(\/?projects\/|https?:\/\/)/i.test(groupId) ? 'gcp' : 'aws';
}

function parse(groupId: string, provider: Provider): Group | undefined {
  switch (provider) {
    case 'aws':
      return AWS_NAME.test(groupId) ? { provider, name: groupId } : undefined;
    case 'gcp': {
      const [, project, scope, location, name] = GCP_ID.exec(gcpPath(groupId)) ?? [];
      if (!project || !location || !name) return undefined;
      return { provider, project, scope: scope === 'zones' ? 'zones' : 'regions', location, name };
    }
    case 'azure': {
      const [, subscription, resourceGroup, name] = AZURE_ID.exec(groupId) ?? [];
      return subscription && resourceGroup && name ? { provider, subscription, resourceGroup, name } : undefined;
    }
  }
}
