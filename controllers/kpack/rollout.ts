import { APP_GUID, DROPLET_GUID, PROCESS_TYPE, ROLLED_OUT, type Image, type StatefulSet } from './kinds.ts';

export const APP_CONTAINER = 'opi';

/** A rebased image that has not been rolled out to its app yet. Any field may be empty. */
export interface Rollout {
  app: string;
  droplet: string;
  image: string;
}

export function pendingRollout({ metadata, status }: Image): Rollout | undefined {
  const ready = status?.conditions?.find(({ type }) => type === 'Ready')?.status === 'True';
  if (!ready || status?.latestBuildReason !== 'STACK') return undefined;

  // While the status lags the spec, it names the previous push's image, but the labels already name the new droplet.
  if ((status.observedGeneration ?? Infinity) < (metadata.generation ?? 0)) return undefined;

  const rollout = {
    app: metadata.labels?.[APP_GUID] ?? '',
    droplet: metadata.labels?.[DROPLET_GUID] ?? '',
    image: status.latestImage ?? '',
  };
  return metadata.annotations?.[ROLLED_OUT] === markerOf(rollout) ? undefined : rollout;
}

export function markerOf({ droplet, image }: Rollout): string {
  return `${droplet}=${image}`;
}

export function emptyField({ app, droplet, image }: Rollout): string | undefined {
  if (!app) return `the label ${APP_GUID}`;
  if (!droplet) return `the label ${DROPLET_GUID}`;
  return image ? undefined : 'status.latestImage';
}

export function processTypeOf(set: StatefulSet): string {
  return set.metadata.labels?.[PROCESS_TYPE] ?? '';
}

export function appContainerOf(set: StatefulSet): { image?: string | undefined } | undefined {
  return set.spec.template.spec.containers.find(({ name }) => name === APP_CONTAINER);
}

/** The StatefulSets that share a process type with another, as they do during a rolling deploy. */
export function overlapping(sets: readonly StatefulSet[]): StatefulSet[] {
  return sets.filter((set) => sets.some((other) => other !== set && processTypeOf(other) === processTypeOf(set)));
}
