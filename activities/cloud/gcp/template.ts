import { isDeepStrictEqual } from 'node:util';
import { gcpPath, type GcpGroup } from '../group-id.ts';
import { sameImage } from '../image.ts';

const MAX_NAME_LENGTH = 63;

/** Set by the server. The last two name the source of the properties, and an insert would fetch them again. */
const NOT_CLONED = new Set([
  'id',
  'kind',
  'creationTimestamp',
  'selfLink',
  'selfLinkWithId',
  'region',
  'sourceInstance',
  'sourceInstanceParams',
]);

interface Disk {
  boot?: boolean | null;
  source?: string | null;
  initializeParams?: { sourceImage?: string | null; sourceSnapshot?: string | null } | null;
}

/** Only the fields that Steward reads. A template has many more. */
export interface Template {
  name: string;
  properties?: { disks?: Disk[] };
}

export function bootDiskOf({ properties }: Template): Disk | undefined {
  return properties?.disks?.find((disk) => disk.boot) ?? properties?.disks?.[0];
}

/** Empty once the image has been deleted, since GCP then leaves the field out. */
export function imageOf(template: Template): string {
  return gcpPath(bootDiskOf(template)?.initializeParams?.sourceImage ?? '');
}

export function cloneOf(template: Template, name: string, sourceImage: string): Template {
  const fields = Object.entries(structuredClone(template)).filter(([field]) => !NOT_CLONED.has(field));
  const clone: Template = { ...Object.fromEntries(fields), name };
  const disk = bootDiskOf(clone);
  if (disk) disk.initializeParams = { ...disk.initializeParams, sourceImage };
  return clone;
}

/** Whether two templates make the same machine. */
export function sameTemplate(group: GcpGroup, a: Template, b: Template): boolean {
  const comparable = (template: Template): unknown =>
    JSON.parse(JSON.stringify(cloneOf(template, '', ''), (key, value) => (key === 'fingerprint' ? undefined : value)));
  return sameImage(group, imageOf(a), imageOf(b)) && isDeepStrictEqual(comparable(a), comparable(b));
}

export function nextName(name: string): string {
  // Terraform ends its names with more digits than a Number holds.
  const [, stem = name, count = '0'] = /^(.+)-(\d{1,40})$/.exec(name) ?? [];
  const suffix = `-${BigInt(count) + 1n}`;
  return stem.slice(0, MAX_NAME_LENGTH - suffix.length).replace(/-$/, '') + suffix;
}
