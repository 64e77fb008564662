import {
  blocked,
  BlockedError,
  controllerOf,
  converged,
  createMergePatch,
  deepEqual,
  defineController,
  defineService,
  follow,
  isDeleting,
  nameProblem,
  Patcher,
  read,
  SECOND,
  StaleError,
  waiting,
  write,
} from '../../workflows/api/index.ts';
import type { OwnerReference, Pass } from '../../workflows/api/index.ts';
import { KeptnConfig, KeptnWorkload, KeptnWorkloadVersion, type WorkloadSpec } from './kinds.ts';
import type { KeptnActivities } from './node/activities.ts';
import { creationFailure, draftVersion, sharedFields, versionName } from './version.ts';

export const keptn = defineService<KeptnActivities>({
  name: 'keptn',
  role: 'controller',
  steps: {
    traceContext: read(() => 'extract the trace context', { local: true }),
    sendCloudEvent: write(({ type }) => `send CloudEvent ${type}`, {
      bestEffort: true,
      timeout: 5 * SECOND,
      patience: 5 * SECOND,
    }),
  },
});

export const keptnWorkload = defineController({
  name: 'keptn-workload',
  kind: KeptnWorkload,
  permits: false,
  conditions: 'annotation',
  kinds: [KeptnConfig],
  uses: { keptn },
  follows: [
    follow(KeptnWorkloadVersion, {
      where: ({ metadata, spec }: KeptnWorkload) => spec && versionName(metadata.name, spec.version),
      cares: (version) => [sharedFields(version.spec), owningWorkload(version)?.uid],
    }),
  ],
  advice: {
    InvalidVersionName: "Set spec.version to a value that can be part of an object's name, such as 1.0.0-build5.",
    VersionNameTaken: 'Give one of the two workloads another name or another spec.version.',
    OldVersionPresent: 'If this lasts, check the finalizers of that KeptnWorkloadVersion, or delete it.',
  },

  async reconcile(workload, pass) {
    const { cluster } = pass;
    const { metadata, spec, status } = workload;
    if (!spec) return converged();

    const name = versionName(metadata.name, spec.version);
    const version = await cluster.get(KeptnWorkloadVersion, name);
    const owner = version && owningWorkload(version);

    if (!version) {
      await createVersion(workload, spec, pass);
    } else if (owner && owner.name !== metadata.name) {
      const advice = 'rename one of them, or change its version';
      return blocked(
        'VersionNameTaken',
        `KeptnWorkloadVersion ${name} belongs to KeptnWorkload ${owner.name}; ${advice}`,
      );
    } else if (isDeleting(version) || (owner && owner.uid !== metadata.uid)) {
      return waiting('OldVersionPresent', `an earlier KeptnWorkloadVersion ${name} has not been deleted yet`);
    } else if (!deepEqual(sharedFields(version.spec), sharedFields(spec))) {
      const current = version.spec ?? {};
      const wanted = { workloadName: metadata.name, ...current, ...sharedFields(spec) };
      await cluster.patch(KeptnWorkloadVersion, version, { spec: createMergePatch(current, wanted) });
    }

    await new Patcher(cluster, KeptnWorkload, workload).setStatus({ ...status, currentVersion: spec.version });
    return converged();
  },
});

async function createVersion(
  workload: KeptnWorkload,
  spec: WorkloadSpec,
  pass: Pass<unknown, { keptn: typeof keptn }>,
) {
  const { annotations } = workload.metadata;
  const draft = draftVersion(workload, spec, annotations ? await pass.keptn.traceContext(annotations) : {});
  try {
    const problem = nameProblem(draft.metadata.name);
    if (problem) {
      const cause = `spec.version ${JSON.stringify(spec.version)} makes an invalid name for its KeptnWorkloadVersion`;
      throw new BlockedError('InvalidVersionName', `${cause}: ${problem}`);
    }
    await pass.cluster.create(KeptnWorkloadVersion, draft);
  } catch (error) {
    if (error instanceof StaleError) throw error;
    const { event, cloudEvent } = creationFailure(draft);
    await pass.cluster.event(event);
    await pass.keptn.sendCloudEvent(cloudEvent);
    throw error;
  }
}

function owningWorkload(version: KeptnWorkloadVersion): OwnerReference | undefined {
  const owner = controllerOf(version);
  return owner?.kind === KeptnWorkload.kind ? owner : undefined;
}
