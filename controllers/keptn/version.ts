import { apiVersionOf, controlledBy, type Draft, type Event } from '../../workflows/api/index.ts';
import { KeptnWorkloadVersion, type KeptnWorkload, type WorkloadSpec } from './kinds.ts';

/** Keptn's app controller computes the same name to find a version, so this must match it to the byte. */
export function resourceName(max: number, minPart: number, parts: readonly string[]): string {
  while (parts.length * minPart > max) minPart = Math.floor(minPart / 2);
  let excess = parts.join('-').length - max;
  const cut = parts.map((part, index) => {
    if (excess <= 0 || index === parts.length - 1) return part;
    const kept = part.slice(0, Math.max(minPart, part.length - excess));
    excess -= part.length - kept.length;
    return kept;
  });
  return cut.join('-').toLowerCase().replaceAll('_', '-');
}

export function versionName(workload: string, version: string): string {
  return resourceName(253, 80, [workload, version]);
}

/** The eight fields that a version shares with its workload. An empty list or map counts as absent. */
export function sharedFields(spec: Partial<WorkloadSpec> = {}): Partial<WorkloadSpec> {
  const nonEmpty = <T extends object>(value?: T) => (value && Object.keys(value).length > 0 ? value : undefined);
  return {
    app: spec.app,
    version: spec.version,
    resourceReference: spec.resourceReference,
    preDeploymentTasks: nonEmpty(spec.preDeploymentTasks),
    postDeploymentTasks: nonEmpty(spec.postDeploymentTasks),
    preDeploymentEvaluations: nonEmpty(spec.preDeploymentEvaluations),
    postDeploymentEvaluations: nonEmpty(spec.postDeploymentEvaluations),
    metadata: nonEmpty(spec.metadata),
  };
}

export type VersionDraft = Draft<Required<Pick<KeptnWorkloadVersion, 'spec'>>>;

export function draftVersion(workload: KeptnWorkload, spec: WorkloadSpec, trace: Record<string, string>): VersionDraft {
  const { namespace, name } = workload.metadata;
  const current = workload.status?.currentVersion;
  return {
    metadata: {
      namespace,
      name: versionName(name, spec.version),
      annotations: trace,
      ownerReferences: [controlledBy(workload)],
    },
    spec: { ...spec, workloadName: name, previousVersion: current && current !== spec.version ? current : undefined },
  };
}

export interface CloudEvent {
  type: string;
  source: string;
  data: unknown;
}

/** Keptn's events for a version that could not be created. Users' alerts match this text, including its spaces. */
export function creationFailure({ metadata, spec }: VersionDraft): { event: Event; cloudEvent: CloudEvent } {
  const { namespace = '', name } = metadata;
  const version = spec.version ? `, Version: ${spec.version}` : '';
  const message = `Create WorkloadVersion: could not create KeptnWorkloadVersion  / Namespace: ${namespace}, Name: ${name}${version}`;
  return {
    event: {
      about: { apiVersion: apiVersionOf(KeptnWorkloadVersion), kind: KeptnWorkloadVersion.kind, namespace, name },
      type: 'Warning',
      reason: 'CreateWorkloadVersionFailed',
      message,
      component: 'keptnworkload-controller',
      annotations: {
        namespace,
        name,
        phase: 'CreateWorkloadVersion',
        appName: spec.app,
        workloadName: spec.workloadName,
        workloadVersion: spec.version,
        workloadVersionName: name,
        traceparent: metadata.annotations?.traceparent ?? '',
      },
    },
    cloudEvent: {
      type: 'Create WorkloadVersion.Failed',
      source: 'keptn.sh',
      data: {
        message,
        resource: { group: '', kind: '', name, namespace, version: '' },
        type: 'Warning',
        version: spec.version,
      },
    },
  };
}
