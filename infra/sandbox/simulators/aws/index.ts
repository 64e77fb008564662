import { hash } from 'node:crypto';
import { CloudSimulator, refuse, type CloudError } from '../cloud.ts';
import type { Reply, Request } from '../simulator.ts';
import { describeGroups, updateGroup, type AutoScalingRequest } from './auto-scaling.ts';
import { createVersion, describeImages, describeVersions, modifyTemplate, type Ec2Request } from './ec2.ts';
import { addVersion, specificationOf, templateOf, versionOf } from './state.ts';
import type { AwsState, Group, LaunchData, Override, Template, TemplateSpecification } from './state.ts';
import { errorReply, parseForm, resultReply, type Service } from './wire.ts';

export type { AwsState };

const ACTIONS = {
  DescribeAutoScalingGroups: describeGroups,
  UpdateAutoScalingGroup: updateGroup,
  DescribeImages: describeImages,
  DescribeLaunchTemplateVersions: describeVersions,
  CreateLaunchTemplateVersion: createVersion,
  ModifyLaunchTemplate: modifyTemplate,
};

export type AwsAction = keyof typeof ACTIONS;

export interface AwsGroupOptions {
  image: string;
  /** The launch template's name; by default the group's. One that exists is shared as it is. */
  template?: string;
  /** More launch parameters, for a template that is new. */
  data?: LaunchData;
  /** `$Default`, `$Latest` or a number. By default the group names none. */
  version?: string;
  /** Gives the group a mixed instances policy. */
  overrides?: Override[];
  /** Puts the group on a launch configuration, with no template. */
  launchConfiguration?: string;
}

/** EC2 Auto Scaling and the launch templates of EC2, in one region. */
export class AwsSimulator extends CloudSimulator<AwsAction> {
  readonly state: AwsState;
  /** The most items on a page. AWS may give fewer than were asked for. */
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
      // A profile would win over the keys above, and a shared config may name another endpoint.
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

  /** All the parameters of a machine that the group launched now. */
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
      refuse(401, 'AuthFailure', 'AWS was not able to validate the provided access credentials');
    }
    const request = parseForm(body) as Ec2Request & AutoScalingRequest;
    return resultReply(service, action, ACTIONS[action](this.state, request, this.pageSize));
  }

  protected errorReply(error: CloudError, action: AwsAction | undefined): Reply {
    return errorReply(serviceOf(action), error);
  }

  protected throttling(action: AwsAction): CloudError {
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

  #specificationOf(groupId: string): TemplateSpecification {
    const group = this.state.groups.find(({ AutoScalingGroupName }) => AutoScalingGroupName === groupId);
    const specification = group && specificationOf(group);
    if (!specification) throw new Error(`No simulated group ${groupId} with a launch template`);
    return specification;
  }
}

function serviceOf(action: AwsAction | undefined): Service {
  return action?.includes('AutoScaling') ? 'autoscaling' : 'ec2';
}
