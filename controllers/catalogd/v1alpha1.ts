/** Reads the spec and writes the status of a ClusterCatalog in `catalogd.operatorframework.io/v1alpha1`. */
import { HOUR, MINUTE, SECOND, withCondition } from '../../workflows/api/index.ts';
import { baseUrl, servedImage, timestamp } from './catalog.ts';
import type { CatalogApi, CatalogSettings, CatalogState } from './catalog.ts';
import { AlphaCatalog } from './kinds.ts';

export interface AlphaSettings extends CatalogSettings {
  /** The namespace of the pull secrets. */
  namespace: string;
}

type Status = NonNullable<AlphaCatalog['status']>;

/** A fraction of the interval. It spreads out the polls of catalogs that were created together. */
const JITTER = 0.01;

/** A CRD's `format: duration` accepts more than Go's notation does, such as `1d`, `2w` and `30 minutes`. */
const UNITS: [RegExp, number][] = [
  [/^(ns$|nano)/, 1e-6],
  [/^([uµμ]s$|micro)/, 1e-3],
  [/^(ms$|milli)/, 1],
  [/^(s$|sec)/, SECOND],
  [/^(m$|min)/, MINUTE],
  [/^(hr?$|hour)/, HOUR],
  [/^(d$|day)/, 24 * HOUR],
  [/^(wk?$|week)/, 7 * 24 * HOUR],
];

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
  advertisedImage: resolvedImage,
  statusFor,
};

function resolvedImage({ status }: Pick<AlphaCatalog, 'status'>): string | undefined {
  return status?.resolvedSource?.image?.resolvedRef;
}

/** In milliseconds, and at least a second. An interval of zero or less means no polling, and returns undefined. */
export function pollInterval({ spec }: AlphaCatalog): number | undefined {
  const text = spec?.source.image?.pollInterval ?? '';
  let total = 0;
  for (const [, amount, unit = ''] of text.toLowerCase().matchAll(/(\d+\.?\d*|\.\d+)\s*([a-zµμ]+)/g)) {
    total += Number(amount) * (UNITS.find(([pattern]) => pattern.test(unit))?.[1] ?? 0);
  }
  return total > 0 && !text.trim().startsWith('-') ? Math.max(SECOND, total) : undefined;
}

/** In milliseconds, negative if overdue, and undefined without polling. `random`, from 0 to 1, sets the jitter. */
export function timeUntilPoll(catalog: AlphaCatalog, now: number, random = 0): number | undefined {
  const interval = pollInterval(catalog);
  const last = Date.parse(catalog.status?.resolvedSource?.image?.lastPollAttempt ?? '');
  // A time far in the future came from a wrong clock, and must not delay polling until then.
  const elapsed = Number.isNaN(last) ? Infinity : Math.abs(now - last);
  return interval && Math.ceil(interval * (1 + random * JITTER)) - elapsed;
}

/** Whether the status and the served image match the spec, and no poll is due. */
export function isCurrent(catalog: AlphaCatalog, settings: AlphaSettings, now: number): boolean {
  const { metadata, status } = catalog;
  return (
    status?.phase === 'Unpacked' &&
    status.observedGeneration === metadata.generation &&
    status.contentURL === `${baseUrl(catalog, settings)}/all.json` &&
    servedImage(catalog) !== undefined &&
    servedImage(catalog) === v1alpha1.storedImage(catalog) &&
    (timeUntilPoll(catalog, now) ?? Infinity) > 0
  );
}

function statusFor(state: CatalogState, { metadata, spec, status = {} }: AlphaCatalog, now: number): Status {
  const inPhase = (phase: string, reason: string, message = ''): Status => {
    const condition = { type: 'Unpacked', status: phase === 'Unpacked' ? 'True' : 'False', reason, message } as const;
    return { ...status, phase, conditions: withCondition(status.conditions, condition, now) };
  };

  switch (state.type) {
    // Only the first attempt shows its progress, so that a retry or a poll never flaps the phase.
    case 'accepted':
      return status.phase ? status : inPhase('Pending', 'UnpackPending');
    case 'unpacking':
      return status.phase === 'Pending' ? inPhase('Unpacking', 'Unpacking') : status;
    case 'stored': {
      const image = {
        ref: spec?.source.image?.ref ?? '',
        resolvedRef: state.image,
        lastPollAttempt: timestamp(now),
      };
      return {
        ...inPhase('Unpacked', 'UnpackSuccessful'),
        resolvedSource: { type: 'image', image },
        contentURL: `${state.base}/all.json`,
        observedGeneration: metadata.generation,
      };
    }
    case 'failed': {
      const { stage, message } = state.failure;
      const failing =
        stage === 'pull'
          ? inPhase('Failing', 'UnpackFailed', `source bundle content: ${message}`)
          : inPhase('Failing', 'FailedToStore', `failed to store bundle: error storing fbc: ${message}`);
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
