/** How `catalogd.operatorframework.io/v1alpha1` is read and written. */
import { withCondition } from '../../workflows/api/index.ts';
import { baseUrl, servedImage, timestamp } from './catalog.ts';
import type { CatalogApi, CatalogSettings, CatalogState } from './catalog.ts';
import { AlphaCatalog } from './kinds.ts';
import { parsePollInterval } from './poll-interval.ts';

export interface AlphaSettings extends CatalogSettings {
  /** Where pull secrets live. */
  namespace: string;
}

type Status = NonNullable<AlphaCatalog['status']>;

/** Of the interval, so that catalogs that were created together drift apart. */
const JITTER = 0.01;

export const v1alpha1: CatalogApi<Pick<AlphaCatalog, 'spec' | 'status'>, AlphaSettings> = {
  api: 'v1alpha1',
  controller: 'cluster-catalog',
  kind: AlphaCatalog,
  sourceOf({ spec }, { namespace }) {
    if (!spec?.source.image) return undefined;
    const { ref, pullSecret: name, insecureSkipTLSVerify } = spec.source.image;
    return { ref, pullSecret: name ? { namespace, name } : undefined, skipTlsVerify: insecureSkipTLSVerify };
  },
  storedImage: resolvedImage,
  promisedImage: resolvedImage,
  statusIn,
};

function resolvedImage({ status }: Pick<AlphaCatalog, 'status'>): string | undefined {
  return status?.resolvedSource?.image?.resolvedRef;
}

export function pollInterval({ spec }: AlphaCatalog): number | undefined {
  return parsePollInterval(spec?.source.image?.pollInterval);
}

/**
 * The milliseconds left, which may be less than none. Undefined for a catalog that is not polled.
 * @param random From 0 up to 1.
 */
export function untilPoll(catalog: AlphaCatalog, now: number, random = 0): number | undefined {
  const interval = pollInterval(catalog);
  const last = Date.parse(catalog.status?.resolvedSource?.image?.lastPollAttempt ?? '');
  // A time far ahead of ours came from a clock that is wrong, and must not put polling off until then.
  const elapsed = Number.isNaN(last) ? Infinity : Math.abs(now - last);
  return interval && Math.ceil(interval * (1 + random * JITTER)) - elapsed;
}

/** Whether the status and what is served both follow from this spec, and no poll is due. */
export function isCurrent(catalog: AlphaCatalog, settings: AlphaSettings, now: number): boolean {
  const { metadata, status } = catalog;
  return (
    status?.phase === 'Unpacked' &&
    status.observedGeneration === metadata.generation &&
    status.contentURL === `${baseUrl(catalog, settings)}/all.json` &&
    servedImage(catalog) !== undefined &&
    servedImage(catalog) === v1alpha1.storedImage(catalog) &&
    (untilPoll(catalog, now) ?? Infinity) > 0
  );
}

function statusIn(state: CatalogState, { metadata, spec, status = {} }: AlphaCatalog, now: number): Status {
  const row = (phase: string, reason: string, message = ''): Status => {
    const condition = { type: 'Unpacked', status: phase === 'Unpacked' ? 'True' : 'False', reason, message } as const;
    return { ...status, phase, conditions: withCondition(status.conditions, condition, now) };
  };

  switch (state.type) {
    // Only the first attempt shows its progress, so that a retry or a poll never flaps the phase.
    case 'accepted':
      return status.phase ? status : row('Pending', 'UnpackPending');
    case 'unpacking':
      return status.phase === 'Pending' ? row('Unpacking', 'Unpacking') : status;
    case 'stored': {
      const image = {
        ref: spec?.source.image?.ref ?? '',
        resolvedRef: state.image,
        lastPollAttempt: timestamp(now),
      };
      return {
        ...row('Unpacked', 'UnpackSuccessful'),
        resolvedSource: { type: 'image', image },
        contentURL: `${state.base}/all.json`,
        observedGeneration: metadata.generation,
      };
    }
    case 'failed': {
      const { stage, message } = state.failure;
      const failing =
        stage === 'pull'
          ? row('Failing', 'UnpackFailed', `source bundle content: ${message}`)
          : row('Failing', 'FailedToStore', `failed to store bundle: error storing fbc: ${message}`);
      return { ...failing, resolvedSource: undefined };
    }
    case 'undeletable': {
      const message = `failed to delete storage: ${state.message}`;
      const condition = { type: 'Delete', status: 'False', reason: 'FailedToDelete', message } as const;
      return { ...status, conditions: withCondition(status.conditions, condition, now) };
    }
    case 'unavailable':
    case 'deleted': {
      const conditions = status.conditions?.filter(({ type }) => type !== 'Delete');
      return { ...status, conditions, resolvedSource: undefined, contentURL: undefined };
    }
  }
}
