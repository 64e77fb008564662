import { reject } from '../cloud.ts';
import type { Operation } from '../operations.ts';

export const LINK = 'https://www.googleapis.com/compute/v1/';

interface Disk {
  boot?: boolean;
  initializeParams?: { sourceImage?: string; [field: string]: unknown };
  [field: string]: unknown;
}

/** A template is stored as it was sent, including fields that the SDK does not know. */
export interface Template {
  name: string;
  properties: { disks: Disk[]; [field: string]: unknown };
  [field: string]: unknown;
}

interface Manager {
  name: string;
  instanceTemplate: string;
  versions: { instanceTemplate: string; [field: string]: unknown }[];
  [field: string]: unknown;
}

export interface Change {
  type: 'insert' | 'setInstanceTemplate';
  target: string;
  template: string;
  requestId?: string;
}

/** Resources are keyed by their paths, which start with `projects/`. */
export interface GcpState {
  images: string[];
  templates: Record<string, Template>;
  groups: Record<string, Manager>;
  operations: Record<string, Operation<Change>>;
}

/** A reference may be a URL, a path, or a path within the project of the resource that holds it. */
export function pathOf(reference: string, holder: string): string {
  const path = reference.replace(/^https:\/\/\w+\.googleapis\.com\/compute\/\w+\//, '');
  return path.startsWith('projects/') ? path : `${holder.split('/', 2).join('/')}/${path}`;
}

/** Returns the start of a path: the project, and then the zone, the region or `global`. */
export function scopeOf(path: string): string {
  return path.split('/').slice(0, -2).join('/');
}

export function find<T>(resources: Record<string, T>, path: string): T {
  return resources[path] ?? reject(404, 'notFound', `The resource '${path}' was not found`);
}

export function bootDiskOf({ properties: { disks } }: Template): Disk | undefined {
  return disks.find((disk) => disk.boot) ?? disks[0];
}

export function storeTemplate(state: GcpState, path: string, template: Template): void {
  const stored = structuredClone(template);
  for (const { initializeParams: parameters } of stored.properties.disks) {
    if (parameters?.sourceImage) parameters.sourceImage = LINK + pathOf(parameters.sourceImage, path);
  }
  state.templates[path] = {
    ...stored,
    kind: 'compute#instanceTemplate',
    id: String(process.hrtime.bigint()),
    creationTimestamp: new Date().toISOString(),
    selfLink: LINK + path,
    ...(path.includes('/regions/') && { region: LINK + scopeOf(path) }),
  };
}

export function checkTemplate(state: GcpState, path: string, { name, properties }: Template): void {
  const invalid = (field: string, value: string, why: string) =>
    reject(400, 'invalid', `Invalid value for field 'resource.${field}': '${value}'. ${why}`);
  if (!/^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$/.test(name)) invalid('name', name, 'Must comply with RFC 1035.');
  if (state.templates[path]) reject(409, 'alreadyExists', `The resource '${path}' already exists`);
  for (const [index, disk] of properties.disks.entries()) {
    const image = disk.initializeParams?.sourceImage;
    if (image === undefined || state.images.includes(pathOf(image, path))) continue;
    const field = `properties.disks[${index}].initializeParams.sourceImage`;
    invalid(field, image, 'The referenced image resource cannot be found.');
  }
}

export function switchTemplate(manager: Manager, path: string): void {
  manager.instanceTemplate = LINK + path;
  manager.versions = [{ instanceTemplate: LINK + path }];
}
