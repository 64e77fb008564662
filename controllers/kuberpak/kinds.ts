import { conditionsSchema, defineKind, type Resource, type ResourceOf } from '../../workflows/api/index.ts';
import { DELETE_CRDS, REJECTED } from '../../workflows/api/release.ts';

export const PROVISIONER = 'kuberpak.io/registry+v1';

export const BUNDLE_LABEL = 'kuberpak.io/bundle-name';
export const INSTANCE_LABEL = 'kuberpak.io/bundle-instance-name';

export const INSTALL_NAMESPACE = 'kuberpak.io/install-namespace';
/** If this annotation is `none`, a CRD is changed even if stored resources would lose data or become invalid. */
export const CRD_SAFETY = 'kube-steward.io/crd-safety';

export const Bundle = defineKind({
  group: 'olm.operatorframework.io',
  versions: ['v1alpha1'],
  kind: 'Bundle',
  plural: 'bundles',
  scope: 'Cluster',
  schema: (z) => {
    const object = z.object({
      apiVersion: z.string(),
      kind: z.string(),
      name: z.string(),
      namespace: z.string(),
      configMapRef: z.object({ name: z.string().optional() }),
    });
    return z.object({
      spec: z.object({
        provisionerClassName: z.string(),
        image: z.string(),
        imagePullSecrets: z.array(z.object({ namespace: z.string(), name: z.string() })).optional(),
      }),
      status: z
        .object({
          phase: z.string().optional(),
          digest: z.string().optional(),
          info: z
            .object({ package: z.string(), name: z.string(), version: z.string(), objects: z.array(object).optional() })
            .optional(),
          observedGeneration: z.int().optional(),
          conditions: conditionsSchema(z).optional(),
        })
        .optional(),
    });
  },
  crd: {
    columns: [
      { name: 'Image', jsonPath: '.spec.image' },
      { name: 'Phase', jsonPath: '.status.phase' },
    ],
  },
});
export type Bundle = ResourceOf<typeof Bundle>;
export type BundleInfo = NonNullable<NonNullable<Bundle['status']>['info']>;

export const BundleInstance = defineKind({
  group: 'olm.operatorframework.io',
  versions: ['v1alpha1'],
  kind: 'BundleInstance',
  plural: 'bundleinstances',
  scope: 'Cluster',
  annotations: [INSTALL_NAMESPACE, DELETE_CRDS, CRD_SAFETY, REJECTED],
  schema: (z) =>
    z.object({
      spec: z.object({ provisionerClassName: z.string(), bundleName: z.string() }),
      status: z
        .object({ installedBundleName: z.string().optional(), conditions: conditionsSchema(z).optional() })
        .optional(),
    }),
  crd: {
    columns: [
      { name: 'Desired Bundle', jsonPath: '.spec.bundleName' },
      { name: 'Installed Bundle', jsonPath: '.status.installedBundleName' },
    ],
  },
});
export type BundleInstance = ResourceOf<typeof BundleInstance>;

/** Only the metadata is read, so that the manifest in its data never enters a workflow history. */
export const ConfigMap = defineKind({
  group: '',
  versions: ['v1'],
  kind: 'ConfigMap',
  plural: 'configmaps',
  scope: 'Namespaced',
  labels: [BUNDLE_LABEL],
  schema: (z) => z.object({}),
});

export function hasOurProvisioner({ spec }: Resource<{ spec?: { provisionerClassName: string } }>): boolean {
  return spec?.provisionerClassName === PROVISIONER;
}
