import type { ImageReference } from '@azure/arm-compute';

export const MARKETPLACE = 'constellation-marketplace-image://Azure';

/** Returns undefined for a marketplace URI that is incomplete or belongs to another cloud. */
export function referenceTo(image: string): ImageReference | undefined {
  if (/^\/communityGalleries/i.test(image)) return { communityGalleryImageId: image };
  if (/^\/sharedGalleries/i.test(image)) return { sharedGalleryImageId: image };
  if (!/^constellation-marketplace-image:/i.test(image)) return { id: image };

  const uri = URL.parse(image);
  const { publisher, offer, sku, version } = Object.fromEntries(uri?.searchParams ?? []);
  if (uri?.host.toLowerCase() !== 'azure' || !publisher || !offer || !sku || !version) return undefined;
  return { publisher, offer, sku, version: threeNumbers(version) };
}

export function imageOf(reference: ImageReference): string {
  const { offer, publisher = '', sku = '', version = '' } = reference;
  const path = reference.communityGalleryImageId || reference.sharedGalleryImageId || reference.id;
  if (path || !offer) return path ?? '';
  return `${MARKETPLACE}?${new URLSearchParams({ offer, publisher, sku, version: threeNumbers(version) }).toString()}`;
}

function threeNumbers(version: string): string {
  const [, major, minor = '0', patch = '0'] = /^v?(\d+)(?:\.(\d+))?(?:\.(\d+))?$/i.exec(version) ?? [];
  return major ? `${major}.${minor}.${patch}` : version;
}
