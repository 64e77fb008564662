import { conditionsSchema, defineKind, type ResourceOf, type Zod } from '../../workflows/api/index.ts';
import { SERVED } from './catalog.ts';

/** OLM selects catalogs by this label. */
export const NAME_LABEL = 'olm.operatorframework.io/metadata.name';

/** Builds CEL validations. Each key is the error message, and its value is the rule. */
const rules = (byMessage: Record<string, string>) => ({
  'x-kubernetes-validations': Object.entries(byMessage).map(([message, rule]) => ({ message, rule })),
});
const time = (z: Zod) => z.string().meta({ format: 'date-time' });

const names = { kind: 'ClusterCatalog', plural: 'clustercatalogs', scope: 'Cluster' } as const;

export const AlphaCatalog = defineKind({
  group: 'catalogd.operatorframework.io',
  versions: ['v1alpha1'],
  ...names,
  annotations: [SERVED],
  schema(z) {
    const image = z
      .object({
        ref: z.string().describe('The image that holds the catalog, by tag or by digest.'),
        pollInterval: z.string().meta({ format: 'duration' }).optional().describe('How often to look at the tag.'),
        pullSecret: z.string().optional().describe("A Secret in Steward's namespace."),
        insecureSkipTLSVerify: z.boolean().optional().describe("Accept any certificate from this image's registry."),
      })
      .meta(rules({ 'a digest cannot be polled': "!has(self.pollInterval) || !self.ref.contains('@sha256:')" }));
    const source = z
      .object({ type: z.enum(['image']), image: image.optional() })
      .meta(rules({ 'the source needs an image': 'has(self.image)' }));
    const resolved = z.object({
      ref: z.string(),
      resolvedRef: z.string(),
      lastPollAttempt: time(z),
      pullSecret: z.string().optional(),
    });
    const status = z.object({
      phase: z.string().optional(),
      contentURL: z.string().optional(),
      observedGeneration: z.int().optional(),
      resolvedSource: z.object({ type: z.string(), image: resolved.optional() }).optional(),
      conditions: conditionsSchema(z).optional(),
    });
    return z.object({ spec: z.object({ source }).optional(), status: status.optional() });
  },
  crd: { columns: [{ name: 'Phase', jsonPath: '.status.phase' }] },
});
export type AlphaCatalog = ResourceOf<typeof AlphaCatalog>;

const PINNED = "self.matches('@.*:')";
const REFERENCE_RULES = {
  'it must start with a registry': "self.matches(r'^[a-zA-Z0-9]+\\b')",
  'it must have a repository in lower case after the registry': "self.matches('/[a-z0-9]')",
  'it must end in a digest, or in a tag of at most 127 letters, digits, "_", "." or "-"': `${PINNED} || self.matches(r':\\w[\\w.-]{0,126}$')`,
  'a digest is an algorithm, ":" and at least 32 hexadecimal digits': `!${PINNED} || self.matches('(?i)@[a-z][a-z0-9]*([-_+.][a-z][a-z0-9]*)*:[0-9a-f]{32,}$')`,
};

export const V1Catalog = defineKind({
  group: 'olm.operatorframework.io',
  versions: ['v1'],
  ...names,
  labels: [NAME_LABEL],
  annotations: [SERVED],
  schema(z) {
    const ref = (more?: Record<string, string>) =>
      z
        .string()
        .max(1000)
        .meta(rules({ ...REFERENCE_RULES, ...more }));
    const image = z
      .object({
        ref: ref().describe('The image that holds the catalog, with its registry, by tag or by digest.'),
        pollIntervalMinutes: z.int().min(1).optional().describe('How often to look at the tag.'),
      })
      .meta(rules({ 'a digest cannot be polled': "!has(self.pollIntervalMinutes) || !self.ref.matches('@.*:')" }));
    const spec = z.object({
      source: z
        .object({ type: z.enum(['Image']), image: image.optional() })
        .meta(rules({ 'the source needs an image': 'has(self.image)' })),
      availabilityMode: z.enum(['Unavailable', 'Available']).default('Available').describe('Whether to serve it.'),
      priority: z.int32().default(0).describe('Consumers prefer the catalog with the higher one.'),
    });
    const base = z
      .string()
      .max(525)
      .meta(rules({ 'it must be an HTTP or HTTPS URL': "isURL(self) && url(self).getScheme() in ['http', 'https']" }));
    const status = z.object({
      resolvedSource: z
        .object({ type: z.enum(['Image']), image: z.object({ ref: ref({ 'it must end in a digest': PINNED }) }) })
        .optional(),
      urls: z.object({ base }).optional(),
      lastUnpacked: time(z).optional(),
      conditions: conditionsSchema(z)
        .meta({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['type'] })
        .optional(),
    });
    return z.object({ spec, status: status.optional() });
  },
  crd: {
    columns: [
      { name: 'LastUnpacked', jsonPath: '.status.lastUnpacked', type: 'date' },
      { name: 'Serving', jsonPath: '.status.conditions[?(@.type=="Serving")].status' },
    ],
  },
});
export type V1Catalog = ResourceOf<typeof V1Catalog>;
