/** Reads the spec and writes the status of a ClusterCatalog in `olm.operatorframework.io/v1`. */
import { findCondition, MINUTE, withCondition, type Condition } from '../../workflows/api/index.ts';
import { baseUrl, digestOf, servedImage, timestamp } from './catalog.ts';
import type { CatalogApi, CatalogSettings, CatalogState, Source } from './catalog.ts';
import { NAME_LABEL, V1Catalog } from './kinds.ts';

export interface V1Settings extends CatalogSettings {
  pullSecret: Source['pullSecret'];
}

type Status = NonNullable<V1Catalog['status']>;
type Change = [Condition['status'], reason: string, message: string];

const MAX_LABEL_LENGTH = 63;
const UNAVAILABLE: Change = ['False', 'Unavailable', ''];
const NOTHING_SERVED = { resolvedSource: undefined, urls: undefined, lastUnpacked: undefined };

export const v1: CatalogApi<Pick<V1Catalog, 'spec' | 'status'>, V1Settings> = {
  api: 'v1',
  controller: 'cluster-catalog-v1',
  kind: V1Catalog,
  sourceOf: ({ spec }, { pullSecret }) => spec?.source.image && { ref: spec.source.image.ref, pullSecret },
  storedImage: (catalog) =>
    progressOf(catalog)?.reason === 'Succeeded' ? catalog.status?.resolvedSource?.image.ref : undefined,
  advertisedImage: ({ spec, status }) =>
    spec?.availabilityMode === 'Available' ? status?.resolvedSource?.image.ref : undefined,
  statusFor,
};

export function isAvailable({ spec }: V1Catalog): boolean {
  return spec.availabilityMode === 'Available';
}

export function pollInterval(catalog: V1Catalog): number | undefined {
  const minutes = catalog.spec.source.image?.pollIntervalMinutes;
  return minutes && isAvailable(catalog) ? minutes * MINUTE : undefined;
}

/** A catalog whose name is too long for a label's value is served without the label. */
export function lacksNameLabel({ metadata: { name, labels } }: V1Catalog): boolean {
  return labels?.[NAME_LABEL] !== name && name.length <= MAX_LABEL_LENGTH;
}

/** Whether the status and the served image match the spec. v1 records no poll time, so a poll is always due. */
export function isCurrent(catalog: V1Catalog, settings: V1Settings): boolean {
  return (
    progressOf(catalog)?.observedGeneration === catalog.metadata.generation &&
    catalog.status?.urls?.base === baseUrl(catalog, settings) &&
    servedImage(catalog) !== undefined &&
    servedImage(catalog) === v1.storedImage(catalog) &&
    pollInterval(catalog) === undefined
  );
}

function progressOf({ status }: V1Catalog): Condition | undefined {
  return findCondition(status?.conditions, 'Progressing');
}

function statusFor(state: CatalogState, { metadata, status = {} }: V1Catalog, now: number): Status {
  function withChanges(changes: { Progressing?: Change; Serving?: Change }, fields?: Status): Status {
    let { conditions } = status;
    for (const [type, [value, reason, message]] of Object.entries(changes)) {
      const condition = { type, status: value, reason, message, observedGeneration: metadata.generation };
      conditions = withCondition(conditions, condition, now);
    }
    return { ...status, ...fields, conditions };
  }

  switch (state.type) {
    case 'accepted':
    case 'unpacking':
      return status;
    case 'stored': {
      const { image, base } = state;
      const unchanged = digestOf(status.resolvedSource?.image.ref ?? '') === digestOf(image);
      const lastUnpacked = (unchanged && status.lastUnpacked) || timestamp(now);
      return withChanges(
        {
          Progressing: ['True', 'Succeeded', 'Successfully unpacked and stored content from resolved source'],
          Serving: ['True', 'Available', 'Serving desired content from resolved source'],
        },
        { resolvedSource: { type: 'Image', image: { ref: image } }, urls: { base }, lastUnpacked },
      );
    }
    case 'failed': {
      const { stage, message, lasting } = state.failure;
      const prefix = stage === 'pull' ? 'source catalog content' : 'error storing fbc';
      return withChanges({
        Progressing: lasting ? ['False', 'Blocked', message] : ['True', 'Retrying', `${prefix}: ${message}`],
      });
    }
    case 'unavailable': {
      const message = 'Catalog availability mode is set to Unavailable';
      return withChanges(
        { Progressing: ['True', 'Succeeded', message], Serving: ['False', 'UserSpecifiedUnavailable', message] },
        NOTHING_SERVED,
      );
    }
    case 'deleted':
      return withChanges({ Serving: UNAVAILABLE }, NOTHING_SERVED);
    case 'undeletable': {
      const message = `failed to delete storage: ${state.message}`;
      return withChanges({ Progressing: ['True', 'Retrying', message], Serving: UNAVAILABLE }, NOTHING_SERVED);
    }
  }
}
