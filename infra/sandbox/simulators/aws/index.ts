import { hash } from 'node:crypto';
import type { LaunchTemplateOverrides, LaunchTemplateSpecification } from '@aws-sdk/client-auto-scaling';
import type { ResponseLaunchTemplateData as LaunchData } from '@aws-sdk/client-ec2';
import { CloudSimulator, reject, type CloudError } from '../cloud.ts';
import type { Reply, Request } from '../simulator.ts';
import { describeGroups, updateGroup, type AutoScalingRequest } from './auto-scaling.ts';
import { createVersion, describeImages, describeVersions, modifyTemplate, type Ec2Request } from './ec2.ts';
import { addVersion, templateOf, versionOf, type AwsState, type Group, type Template } from './state.ts';
import { errorReply, parseForm, resultReply, type Service } from './wire.ts';

const ACTIONS = {
  DescribeAutoScalingGroups: describeGroups,
  UpdateAutoScalingGroup: updateGroup,
  DescribeImages: describeImages,
  DescribeLaunchTemplateVersions: describeVersions,
  CreateLaunchTemplateVersion: createVersion,
  ModifyLaunchTemplate: modifyTemplate,
};

type AwsAction = keyof typeof ACTIONS;

interface AwsGroupOptions {
  image: string;
  /** The launch template's name. Default: the group's name. An existing template is shared, and is not changed. */
  template?: string;
  /** Additional launch parameters. They apply only to a new template. */
  data?: LaunchData;
  /** `$Default`, `$Latest` or a number. By default the group specifies no version. */
  version?: string;
  /** Gives the group a mixed instances policy. */
  overrides?: LaunchTemplateOverrides[];
  /** Puts the group on a launch configuration, with no template. */
  launchConfiguration?: string;
}

/** Simulates EC2 Auto Scaling and EC2's launch templates, in one region. */
export class AwsSimulator extends CloudSimulator<AwsAction> {
  readonly state: AwsState;
  /** The maximum number of items on a page. AWS may return fewer than the client asked for. */
  pageSize = 200;

  constructor(state: AwsState = { images: {}, templates: [], groups: [], tokens: {} }) {
    super();
    this.state = state;
  }

  get environment(): Record<string, string> {
    return {
      AWS_ENDPOINT_URL: this.url,
      AWS_REGION: 'eu-central-1',
      AWS_ACCESS_KEY_ID: 'simulated',
      AWS_SECRET_ACCESS_KEY: 'simulated',
      AWS_EC2_METADATA_DISABLED: 'true',
      // A profile would override the keys above, and a shared config may name another endpoint.
      AWS_PROFILE: '',
      AWS_CONFIG_FILE: '/dev/null',
    };
  }

  addImage(image: string, state = 'available'): void {
    this.state.images[image] = state;
  }

  addGroup(name: string, options: AwsGroupOptions): string {
    const { image, version, overrides, launchConfiguration } = options;
    const group: Group = { AutoScalingGroupName: name };
    this.addImage(image);
    if (launchConfiguration) {
      group.LaunchConfigurationName = launchConfiguration;
    } else {
      const template = this.#ensureTemplate(options.template ?? name, { ...options.data, ImageId: image });
      const specification = {
        LaunchTemplateId: template.id,
        LaunchTemplateName: template.name,
        ...(version && { Version: version }),
      };
      if (!overrides) group.LaunchTemplate = specification;
      else {
        group.MixedInstancesPolicy = {
          LaunchTemplate: { LaunchTemplateSpecification: specification, Overrides: overrides },
          InstancesDistribution: { OnDemandPercentageAboveBaseCapacity: '50' },
        };
      }
    }
    this.state.groups.push(group);
    return name;
  }

  templateOf(groupId: string): Template {
    return templateOf(this.state, this.#specificationOf(groupId));
  }

  /** Returns the parameters that the group would launch a new machine with. */
  launchDataOf(groupId: string): LaunchData {
    return versionOf(this.templateOf(groupId), this.#specificationOf(groupId).Version).LaunchTemplateData;
  }

  imageOf(groupId: string): string | undefined {
    return this.launchDataOf(groupId).ImageId;
  }

  versionCount(groupId: string): number {
    return this.templateOf(groupId).versions.length;
  }

  /** Adds a version to the group's template without switching to it, and returns its number. */
  addDraft(groupId: string, changes: LaunchData, description?: string): number {
    const data = { ...structuredClone(this.launchDataOf(groupId)), ...changes };
    return addVersion(this.templateOf(groupId), data, description).VersionNumber;
  }

  changeImage(groupId: string, image: string): void {
    this.addImage(image);
    const number = this.addDraft(groupId, { ImageId: image });
    const specification = this.#specificationOf(groupId);
    if (Number(specification.Version)) specification.Version = String(number);
    else this.templateOf(groupId).defaultVersion = number;
  }

  protected actionOf({ body }: Request): AwsAction | undefined {
    const action = new URLSearchParams(body).get('Action') ?? '';
    return Object.hasOwn(ACTIONS, action) ? (action as AwsAction) : undefined;
  }

  protected perform(action: AwsAction, { headers, body }: Request): Reply {
    const service = serviceOf(action);
    if (!headers.authorization?.includes(`/${service}/aws4_request`)) {
      reject(401, 'AuthFailure', 'AWS was not able to validate the provided access credentials');
    }
    const request = parseForm(body) as Ec2Request & AutoScalingRequest;
    return resultReply(service, action, ACTIONS[action](this.state, request, this.pageSize));
  }

  protected errorReply(error: CloudError, action: AwsAction | undefined): Reply {
    return errorReply(serviceOf(action), error);
  }

  protected throttlingError(action: AwsAction): CloudError {
    return serviceOf(action) === 'ec2'
      ? { status: 503, code: 'RequestLimitExceeded', message: 'Request limit exceeded.' }
      : { status: 400, code: 'Throttling', message: 'Rate exceeded' };
  }

  #ensureTemplate(name: string, data: LaunchData): Template {
    const existing = this.state.templates.find((template) => template.name === name);
    if (existing) return existing;
    const id = `lt-${hash('sha256', name).slice(0, 17)}`;
    const template: Template = { id, name, defaultVersion: 1, lastNumber: 0, versions: [] };
    addVersion(template, { InstanceType: 'm6a.xlarge', ...data });
    this.state.templates.push(template);
    return template;
  }

  #specificationOf(groupId: string): LaunchTemplateSpecification {
    const group = this.state.groups.find(({ AutoScalingGroupName }) => AutoScalingGroupName === groupId);
    const specification =
      group?.LaunchTemplate ?? group?.MixedInstancesPolicy?.LaunchTemplate?.LaunchTemplateSpecification;
    if (!specification) throw new Error(`No simulated group ${groupId} with a launch template`);
    return specification;
  }
}

function serviceOf(action: AwsAction | undefined): Service {
  return action?.includes('AutoScaling') ? 'autoscaling' : 'ec2';
}
