import { defineKind, type ResourceOf, type Zod } from '../../workflows/api/index.ts';

const stringMap = (z: Zod) => z.record(z.string(), z.string());

/** The eight fields that a version copies from its workload. */
const workloadSpec = (z: Zod) =>
  z.object({
    app: z.string().describe('The Keptn app that the workload is part of.'),
    version: z.string().describe('The version being deployed.'),
    resourceReference: z
      .object({ uid: z.string(), kind: z.string(), name: z.string() })
      .describe('The ReplicaSet, StatefulSet or other object that runs the pods.'),
    preDeploymentTasks: z.array(z.string()).optional(),
    postDeploymentTasks: z.array(z.string()).optional(),
    preDeploymentEvaluations: z.array(z.string()).optional(),
    postDeploymentEvaluations: z.array(z.string()).optional(),
    metadata: stringMap(z).optional(),
  });

export const KeptnWorkload = defineKind({
  group: 'lifecycle.keptn.sh',
  versions: ['v1'],
  kind: 'KeptnWorkload',
  plural: 'keptnworkloads',
  scope: 'Namespaced',
  annotations: ['traceparent', 'tracestate', 'baggage'],
  schema: (z) =>
    z.object({
      spec: workloadSpec(z).optional(),
      status: z.object({ currentVersion: z.string().optional() }).optional(),
    }),
  crd: {
    columns: [
      { name: 'AppName', jsonPath: '.spec.app' },
      { name: 'Version', jsonPath: '.spec.version' },
    ],
  },
});
export type KeptnWorkload = ResourceOf<typeof KeptnWorkload>;
export type WorkloadSpec = NonNullable<KeptnWorkload['spec']>;

const versionSpec = (z: Zod) =>
  workloadSpec(z).extend({ workloadName: z.string(), previousVersion: z.string().optional() });

/** Keptn's other controllers write this status. The CRD must list its fields, or the API server would prune them. */
function versionStatus(z: Zod) {
  const state = z.string().default('Pending');
  const time = z.string().meta({ format: 'date-time' }).optional();
  const text = z.string().optional();
  const items = z
    .array(z.object({ name: text, definitionName: text, status: state, startTime: time, endTime: time }))
    .optional();
  return z.object({
    status: state,
    currentPhase: text,
    preDeploymentStatus: state,
    preDeploymentTaskStatus: items,
    preDeploymentEvaluationStatus: state,
    preDeploymentEvaluationTaskStatus: items,
    deploymentStatus: state,
    postDeploymentStatus: state,
    postDeploymentTaskStatus: items,
    postDeploymentEvaluationStatus: state,
    postDeploymentEvaluationTaskStatus: items,
    startTime: time,
    deploymentStartTime: time,
    endTime: time,
    appContextMetadata: stringMap(z).optional(),
    phaseTraceIDs: z.record(z.string(), stringMap(z)).optional(),
  });
}

export const KeptnWorkloadVersion = defineKind({
  group: 'lifecycle.keptn.sh',
  versions: ['v1'],
  kind: 'KeptnWorkloadVersion',
  plural: 'keptnworkloadversions',
  scope: 'Namespaced',
  schema: (z) => z.object({ spec: versionSpec(z).optional() }),
  crd: {
    shortNames: ['kwv'],
    columns: [
      { name: 'AppName', jsonPath: '.spec.app' },
      { name: 'WorkloadName', jsonPath: '.spec.workloadName' },
      { name: 'WorkloadVersion', jsonPath: '.spec.version' },
      { name: 'Phase', jsonPath: '.status.currentPhase' },
      { name: 'PreDeploymentStatus', jsonPath: '.status.preDeploymentStatus', priority: 1 },
      { name: 'PreDeploymentEvaluationStatus', jsonPath: '.status.preDeploymentEvaluationStatus', priority: 1 },
      { name: 'DeploymentStatus', jsonPath: '.status.deploymentStatus', priority: 1 },
      { name: 'PostDeploymentStatus', jsonPath: '.status.postDeploymentStatus', priority: 1 },
      { name: 'PostDeploymentEvaluationStatus', jsonPath: '.status.postDeploymentEvaluationStatus', priority: 1 },
    ],
    schema: (z) =>
      z.object({
        spec: versionSpec(z)
          .extend({ traceId: stringMap(z).optional() })
          .optional(),
        status: versionStatus(z).optional(),
      }),
  },
});
export type KeptnWorkloadVersion = ResourceOf<typeof KeptnWorkloadVersion>;

/** Read this kind only inside an activity, because the endpoint's URL may contain a token. */
export const KeptnConfig = defineKind({
  group: 'options.keptn.sh',
  versions: ['v1alpha1'],
  kind: 'KeptnConfig',
  plural: 'keptnconfigs',
  scope: 'Namespaced',
  schema: (z) => z.object({ spec: z.looseObject({ cloudEventsEndpoint: z.string().optional() }).optional() }),
  crd: {},
});
