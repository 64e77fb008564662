import type { ImageReference } from '@azure/arm-compute';
import type { Operation } from '../operations.ts';

type Fields = Record<string, unknown>;

export interface ScaleSet extends Fields {
  id: string;
  properties: Fields & {
    provisioningState: 'Succeeded' | 'Updating' | 'Failed';
    virtualMachineProfile?: Fields & { storageProfile: Fields & { imageReference: ImageReference } };
  };
}

export interface Change {
  scaleSet: string;
  /** The image that the update replaced. */
  before?: ImageReference;
}

/** Azure ignores case in IDs, so `images` and the keys of `scaleSets` are in lower case. */
export interface AzureState {
  images: string[];
  scaleSets: Record<string, ScaleSet>;
  operations: Record<string, Operation<Change>>;
}

const MARKETPLACE = 'constellation-marketplace-image://Azure?';

export function referenceTo(image: string): ImageReference {
  if (image.startsWith(MARKETPLACE)) return Object.fromEntries(new URLSearchParams(image.slice(MARKETPLACE.length)));
  const gallery = /^\/(community|shared)Galleries\//i.exec(image)?.[1];
  return { [gallery ? `${gallery.toLowerCase()}GalleryImageId` : 'id']: image };
}

export function nameOf({ id, communityGalleryImageId, sharedGalleryImageId, ...rest }: ImageReference): string {
  const marketplace = `${MARKETPLACE}offer=${rest.offer}&publisher=${rest.publisher}&sku=${rest.sku}&version=${rest.version}`;
  return id ?? communityGalleryImageId ?? sharedGalleryImageId ?? marketplace;
}

export function referenceOf(scaleSet: Partial<ScaleSet>): ImageReference | undefined {
  return scaleSet.properties?.virtualMachineProfile?.storageProfile.imageReference;
}

export function setReference({ properties }: ScaleSet, reference: ImageReference): void {
  if (properties.virtualMachineProfile) properties.virtualMachineProfile.storageProfile.imageReference = reference;
}

/** A PATCH merges objects and replaces everything else. */
export function merge(target: Fields, patch: Fields): void {
  const isObject = (value: unknown): value is Fields =>
    typeof value === 'object' && value !== null && !Array.isArray(value);
  for (const [field, value] of Object.entries(patch)) {
    const old = Object.hasOwn(target, field) ? target[field] : undefined;
    if (isObject(old) && isObject(value) && field !== 'imageReference') merge(old, value);
    else target[field] = value;
  }
}
