/** Tells whether an operator runs, from the status of its Deployments. It judges each as `kubectl rollout status` does. */
import type { LiveObjects } from '../../../../activities/helm/live-objects.ts';
import { isKind, manifestName, type Manifest } from '../../../../activities/helm/manifest.ts';
import type { Resource } from '../../../../index.ts';
import type { Availability } from '../../status.ts';

type Deployment = Resource<{
  spec?: { replicas?: number };
  status?: Partial<Record<'observedGeneration' | 'replicas' | 'updatedReplicas' | 'availableReplicas', number>> & {
    conditions?: { type: string; status: string; reason?: string }[];
  };
}>;

export async function readAvailability(released: readonly Manifest[], objects: LiveObjects): Promise<Availability> {
  const deployments = released.filter((manifest) => isKind(manifest, 'apps', 'Deployment'));
  const troubles: Availability[] = [];
  for (const manifest of deployments) {
    const trouble = troubleOf(
      (await objects.get(manifest)) as Deployment | undefined,
      manifest as Manifest & Deployment,
    );
    if (trouble) troubles.push({ ...trouble, message: `${manifestName(manifest)} ${trouble.message}` });
  }
  if (troubles.length === 0) {
    return {
      state: 'available',
      message: deployments.length > 0 ? 'every Deployment is available' : 'the bundle has no Deployment',
    };
  }
  return {
    state: troubles.some(({ state }) => state === 'stalled') ? 'stalled' : 'unavailable',
    message: troubles.map(({ message }) => message).join('; '),
  };
}

/** Returns undefined if every pod that the Deployment asks for is of its newest template, and available. */
export function troubleOf(live: Deployment | undefined, declared: Pick<Deployment, 'spec'>): Availability | undefined {
  const unavailable = (message: string): Availability => ({ state: 'unavailable', message });
  if (!live) return unavailable('does not exist');
  const wanted = live.spec?.replicas ?? 1;
  const {
    observedGeneration = 0,
    replicas = 0,
    updatedReplicas = 0,
    availableReplicas = 0,
    conditions,
  } = live.status ?? {};

  if (observedGeneration < (live.metadata.generation ?? 0)) return unavailable('has not started to roll out');
  if (wanted === 0 && declared.spec?.replicas !== 0) return unavailable('is scaled to zero');
  const isRolledOut = updatedReplicas >= wanted && replicas <= updatedReplicas;
  if (isRolledOut && availableReplicas >= wanted) return undefined;
  if (conditions?.some(({ reason }) => reason === 'ProgressDeadlineExceeded')) {
    return { state: 'stalled', message: 'has passed its progress deadline' };
  }
  return unavailable(isRolledOut ? `has ${availableReplicas} of ${wanted} pods available` : 'is rolling out');
}
