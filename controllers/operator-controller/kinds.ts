import { conditionsSchema, defineKind, type ResourceOf } from '../../workflows/api/index.ts';
import { DELETE_CRDS, REJECTED } from '../../workflows/api/release.ts';
import { crdSchema } from './crd-schema.ts';

/** Every installed object has these two labels. */
export const OWNER_KIND = 'olm.operatorframework.io/owner-kind';
export const OWNER_NAME = 'olm.operatorframework.io/owner-name';

/** This annotation stands in for `spec.config.inline.watchNamespace`, which upstream's standard CRD lacks. */
export const WATCH_NAMESPACE = 'kube-steward.io/watch-namespace';

export const ClusterExtension = defineKind({
  group: 'olm.operatorframework.io',
  versions: ['v1'],
  kind: 'ClusterExtension',
  plural: 'clusterextensions',
  scope: 'Cluster',
  annotations: [WATCH_NAMESPACE, DELETE_CRDS, REJECTED],
  schema(z) {
    const requirement = z.object({ key: z.string(), operator: z.string(), values: z.array(z.string()).optional() });
    const catalog = z.object({
      packageName: z.string(),
      version: z.string().optional(),
      channels: z.array(z.string()).optional(),
      selector: z
        .object({
          matchLabels: z.record(z.string(), z.string()).optional(),
          matchExpressions: z.array(requirement).optional(),
        })
        .optional(),
      upgradeConstraintPolicy: z.enum(['CatalogProvided', 'SelfCertified']).optional(),
    });
    const crdUpgradeSafety = z.object({ enforcement: z.enum(['None', 'Strict']) });
    const spec = z.object({
      namespace: z.string(),
      source: z.object({ sourceType: z.enum(['Catalog']), catalog }),
      install: z.object({ preflight: z.object({ crdUpgradeSafety }).optional() }).optional(),
      serviceAccount: z.object({ name: z.string().optional() }).optional(),
      config: z
        .object({ configType: z.enum(['Inline']), inline: z.record(z.string(), z.unknown()).optional() })
        .optional(),
    });
    const status = z.object({
      install: z.object({ bundle: z.object({ name: z.string(), version: z.string() }) }).optional(),
      conditions: conditionsSchema(z).optional(),
    });
    return z.object({ spec, status: status.optional() });
  },
  crd: {
    schema: crdSchema,
    columns: [
      { name: 'Installed Bundle', jsonPath: '.status.install.bundle.name' },
      { name: 'Version', jsonPath: '.status.install.bundle.version' },
      ...['Installed', 'Progressing', 'Available'].map((name) => ({
        name,
        jsonPath: `.status.conditions[?(@.type=='${name}')].status`,
      })),
    ],
  },
});
export type ClusterExtension = ResourceOf<typeof ClusterExtension>;
export type CatalogFilter = ClusterExtension['spec']['source']['catalog'];
