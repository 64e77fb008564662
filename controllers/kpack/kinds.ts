import { defineKind, type ResourceOf } from '../../workflows/api/index.ts';

export const APP_GUID = 'cloudfoundry.org/app_guid';
export const DROPLET_GUID = 'cloudfoundry.org/droplet_guid';
export const PROCESS_TYPE = 'cloudfoundry.org/process_type';
/** An annotation that marks the last finished rollout, as `<droplet guid>=<image>`. */
export const ROLLED_OUT = 'kube-steward.io/rolled-out';

export const Image = defineKind({
  group: 'kpack.io',
  versions: ['v1alpha1', 'v1alpha2'],
  kind: 'Image',
  plural: 'images',
  scope: 'Namespaced',
  labels: [APP_GUID, DROPLET_GUID],
  annotations: [ROLLED_OUT],
  // kpack's CRD validates and prunes nothing, so any of these fields can be stored as null.
  schema: (z) =>
    z.object({
      status: z
        .object({
          conditions: z.array(z.object({ type: z.string(), status: z.string() })).nullish(),
          latestBuildReason: z.string().nullish(),
          latestImage: z.string().nullish(),
          observedGeneration: z.number().nullish(),
        })
        .nullish(),
    }),
  crd: {
    shortNames: ['cnbimage', 'cnbimages', 'img', 'imgs'],
    categories: ['kpack'],
    columns: [
      { name: 'LatestImage', jsonPath: '.status.latestImage' },
      { name: 'Ready', jsonPath: '.status.conditions[?(@.type=="Ready")].status' },
    ],
    schema: (z) => z.looseObject({ status: z.looseObject({}).optional() }),
  },
});
export type Image = ResourceOf<typeof Image>;

/** Only the containers' names and images are read, because their `env` holds the app's credentials. */
export const StatefulSet = defineKind({
  group: 'apps',
  versions: ['v1'],
  kind: 'StatefulSet',
  plural: 'statefulsets',
  scope: 'Namespaced',
  labels: [APP_GUID, PROCESS_TYPE],
  schema: (z) => {
    const containers = z.array(z.object({ name: z.string(), image: z.string().optional() }));
    return z.object({ spec: z.object({ template: z.object({ spec: z.object({ containers }) }) }) });
  },
});
export type StatefulSet = ResourceOf<typeof StatefulSet>;
