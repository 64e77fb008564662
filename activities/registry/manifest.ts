import { z } from 'zod';
import { tryParseJson } from '../../lib/json.ts';
import { PullError } from './errors.ts';
import { DIGEST } from './reference.ts';

export const MANIFEST_TYPES = [
  'application/vnd.oci.image.index.v1+json',
  'application/vnd.oci.image.manifest.v1+json',
  'application/vnd.docker.distribution.manifest.list.v2+json',
  'application/vnd.docker.distribution.manifest.v2+json',
];

const Descriptor = z.object({ digest: z.string().regex(DIGEST), size: z.int().nonnegative() });
export type Descriptor = z.infer<typeof Descriptor>;

const IndexEntry = Descriptor.extend({
  artifactType: z.string().nullish(),
  platform: z.object({ os: z.string().optional(), architecture: z.string().optional() }).nullish(),
  annotations: z.record(z.string(), z.string()).nullish(),
});
type IndexEntry = z.infer<typeof IndexEntry>;

const Manifest = z.union([
  z.object({ manifests: z.array(IndexEntry) }),
  z.object({ config: Descriptor, layers: z.array(Descriptor).nullish() }),
]);

const Config = z.object({ config: z.object({ Labels: z.record(z.string(), z.string()).nullish() }).nullish() });

export function parseManifest(bytes: Buffer): z.infer<typeof Manifest> {
  const { data } = Manifest.safeParse(tryParseJson(bytes.toString()));
  if (!data) throw new PullError('the manifest is neither OCI nor Docker version 2', { lasting: true });
  return data;
}

export function parseLabels(config: Buffer): Record<string, string> {
  const { data } = Config.safeParse(tryParseJson(config.toString()));
  if (!data) throw new PullError("the image's configuration is malformed", { lasting: true });
  return data.config?.Labels ?? {};
}

/** Every replica must pick the same image, so the choice does not depend on the replica's own architecture. */
export function chooseImage(entries: IndexEntry[]): Descriptor {
  const images = entries.filter((entry) => !isAttestation(entry));
  const chosen = images.length === 1 ? images[0] : images.find((entry) => platformOf(entry) === 'linux/amd64');
  if (chosen) return chosen;
  const others = images.length > 0 ? `, only for ${[...new Set(images.map(platformOf))].join(', ')}` : '';
  throw new PullError(`the index has no image for linux/amd64${others}`, { lasting: true });
}

function platformOf({ platform }: IndexEntry): string {
  return platform ? `${platform.os}/${platform.architecture}` : 'no platform';
}

function isAttestation(entry: IndexEntry): boolean {
  if (entry.annotations?.['vnd.docker.reference.type'] === 'attestation-manifest') return true;
  return entry.platform ? platformOf(entry) === 'unknown/unknown' : Boolean(entry.artifactType);
}
