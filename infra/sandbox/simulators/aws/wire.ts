import { randomUUID } from 'node:crypto';
import type { CloudError } from '../cloud.ts';
import type { Reply } from '../simulator.ts';

/** Both services take a form and answer in XML, each in its own format. The simulator uses the SDK's field names. */
export type Service = 'autoscaling' | 'ec2';

const EC2_PARAMETERS: Record<string, string> = {
  BlockDeviceMapping: 'BlockDeviceMappings',
  Filter: 'Filters',
  LaunchTemplateVersion: 'Versions',
  SecurityGroupId: 'SecurityGroupIds',
  Value: 'Values',
};

const EC2_ELEMENTS: Record<string, string> = {
  BlockDeviceMappings: 'blockDeviceMappingSet',
  Images: 'imagesSet',
  LaunchTemplateVersions: 'launchTemplateVersionSet',
  SecurityGroupIds: 'securityGroupIdSet',
  State: 'imageState',
};

const NAMESPACES: Record<Service, string> = {
  autoscaling: 'http://autoscaling.amazonaws.com/doc/2011-01-01/',
  ec2: 'http://ec2.amazonaws.com/doc/2016-11-15/',
};

/** `A.member.1.B=x` and `A.1.B=x` both become `{A: [{B: 'x'}]}`. */
export function parseForm(body: string): unknown {
  type Tree = Record<string, unknown>;
  const root: Tree = {};
  for (const [name, value] of new URLSearchParams(body)) {
    const path = name.split('.').filter((step) => step !== 'member');
    let node = root;
    for (const [depth, step] of path.entries()) {
      const next = path[depth + 1];
      const isList = /^\d+$/.test(next ?? '');
      const key = Array.isArray(node) ? String(Number(step) - 1) : (isList && EC2_PARAMETERS[step]) || step;
      if (!Object.hasOwn(node, key)) node[key] = next === undefined ? value : isList ? [] : {};
      node = node[key] as Tree;
    }
  }
  return root;
}

export function resultReply(service: Service, action: string, result: object): Reply {
  const content =
    service === 'ec2'
      ? toXml(service, { RequestId: randomUUID(), ...result })
      : toXml(service, { [`${action}Result`]: result, ResponseMetadata: { RequestId: randomUUID() } });
  return xmlReply(200, `<${action}Response xmlns="${NAMESPACES[service]}">${content}</${action}Response>`);
}

export function errorReply(service: Service, { status, code, message }: CloudError): Reply {
  const error = { Code: code, Message: message };
  const envelope =
    service === 'ec2'
      ? { Response: { Errors: { Error: error }, RequestID: randomUUID() } }
      : { ErrorResponse: { Error: { Type: status < 500 ? 'Sender' : 'Receiver', ...error }, RequestId: randomUUID() } };
  // EC2's errors, unlike its results, have capitalised element names.
  return xmlReply(status, toXml('autoscaling', envelope));
}

function xmlReply(status: number, xml: string): Reply {
  return { status, headers: { 'content-type': 'text/xml' }, body: `<?xml version="1.0" encoding="UTF-8"?>\n${xml}` };
}

function toXml(service: Service, value: unknown): string {
  const element = (tag: string, content: unknown) => `<${tag}>${toXml(service, content)}</${tag}>`;
  if (Array.isArray(value)) return value.map((item) => element(service === 'ec2' ? 'item' : 'member', item)).join('');
  if (typeof value !== 'object' || value === null) {
    return String(value).replace(/[<>&]/g, (character) => `&#${character.charCodeAt(0)};`);
  }
  const tagOf = (field: string) => EC2_ELEMENTS[field] ?? field.charAt(0).toLowerCase() + field.slice(1);
  return Object.entries(value)
    .filter(([, content]) => content !== undefined)
    .map(([field, content]) => element(service === 'ec2' ? tagOf(field) : field, content))
    .join('');
}
