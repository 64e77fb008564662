/** What every check of a release's CRDs starts from. Each controller has its own rule for what it refuses. */
import { deepEqual } from '../../resources/json.ts';
import type { Problem } from '../../resources/release/problem.ts';
import type { CrdChange } from '../helm/crd-review.ts';
import { isCrd } from '../helm/manifest.ts';
import { merge } from '../helm/merge.ts';
import type { ReleaseChange } from '../helm/release-change.ts';
import type { PreparedContent, ReleaseState } from './state.ts';

export interface CrdVerdict {
  /** A sentence for each finding, the most serious first. */
  findings: string[];
  refusal?: Pick<Problem, 'message' | 'remedy'>;
}

export type CrdCheck = (state: ReleaseState, prepared: PreparedContent) => Promise<CrdVerdict>;

/** Returns the CRDs that exist, and whose spec the change would alter. */
export function changedCrds({ applied }: ReleaseChange): CrdChange[] {
  return applied.flatMap(({ live, ...crd }) =>
    live && isCrd(crd.manifest) && !deepEqual(merge(live, crd.manifest, crd.previous).spec, live.spec)
      ? { ...crd, live }
      : [],
  );
}
