import { conditionsSchema, defineKind, type ResourceOf, type Zod } from '../../workflows/api/index.ts';

const int32 = (z: Zod) => z.int32().meta({ format: 'int32' });

const groupSpec = (z: Zod) =>
  z.object({
    nodeImage: z.string().optional().describe('The name of a NodeVersion.'),
    groupId: z.string().optional().describe("The cloud's ID of the group."),
  });

const groupStatus = (z: Zod) =>
  z.object({
    imageReference: z.string().optional().describe('The image last read from the cloud.'),
    conditions: conditionsSchema(z),
  });

export const ScalingGroup = defineKind({
  group: 'update.edgeless.systems',
  versions: ['v1alpha1'],
  kind: 'ScalingGroup',
  plural: 'scalinggroups',
  scope: 'Cluster',
  schema: (z) => z.object({ spec: groupSpec(z).optional(), status: groupStatus(z).optional() }),
  crd: {
    columns: [
      { name: 'NodeVersion', jsonPath: '.spec.nodeImage' },
      { name: 'Outdated', jsonPath: '.status.conditions[?(@.type=="Outdated")].status' },
      { name: 'Image', jsonPath: '.status.imageReference' },
      { name: 'Group', jsonPath: '.spec.groupId', priority: 1 },
    ],
    schema: (z) =>
      z.object({
        spec: groupSpec(z)
          .extend({
            autoscalerGroupName: z.string().optional(),
            nodeGroupName: z.string().optional(),
            autoscaling: z.boolean().optional(),
            min: int32(z).optional(),
            max: int32(z).optional(),
            role: z.enum(['Worker', 'ControlPlane']).optional(),
          })
          .optional(),
        status: groupStatus(z).optional(),
      }),
  },
});
export type ScalingGroup = ResourceOf<typeof ScalingGroup>;

const versionSpec = (z: Zod) =>
  z.object({ image: z.string().optional().describe('The image that new machines should boot.') });

/** Constellation's other controllers write this status. The CRD must list its fields, or they would be pruned. */
function versionStatus(z: Zod) {
  const text = z.string().optional();
  const node = z.object({
    apiVersion: text,
    kind: text,
    namespace: text,
    name: text,
    uid: text,
    resourceVersion: text,
    fieldPath: text,
  });
  const nodes = z.array(node).optional();
  return z.object({
    outdated: nodes,
    upToDate: nodes,
    donors: nodes,
    heirs: nodes,
    mints: nodes,
    awaitingAnnotation: nodes,
    pending: nodes,
    obsolete: nodes,
    invalid: nodes,
    budget: int32(z),
    activeclusterversionupgrade: z.boolean(),
    conditions: conditionsSchema(z),
  });
}

export const NodeVersion = defineKind({
  group: 'update.edgeless.systems',
  versions: ['v1alpha1'],
  kind: 'NodeVersion',
  plural: 'nodeversions',
  scope: 'Cluster',
  schema: (z) => z.object({ spec: versionSpec(z).optional() }),
  crd: {
    columns: [{ name: 'Image', jsonPath: '.spec.image' }],
    schema: (z) =>
      z.object({
        spec: versionSpec(z)
          .extend({
            imageVersion: z.string().optional(),
            kubernetesComponentsReference: z.string().optional(),
            kubernetesClusterVersion: z.string().optional(),
          })
          .optional(),
        status: versionStatus(z).optional(),
      }),
  },
});
export type NodeVersion = ResourceOf<typeof NodeVersion>;
