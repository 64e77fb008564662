/**
 * Decides whether an instance may change its CRDs, and what to warn about.
 *
 * Guarantees: it only reads. It refuses a change only if a stored resource would suffer, or cannot be read. It never
 * refuses the content of the last good revision, so there is always a way back from a failed upgrade.
 */
import { reviewCrd, type CrdReview } from '../../../../activities/helm/crd-review.ts';
import { lastGood } from '../../../../activities/helm/revisions.ts';
import { changedCrds, type CrdCheck, type CrdVerdict } from '../../../../activities/release/crd-check.ts';
import { listing } from '../../../../activities/release/messages.ts';
import { hasObjects } from '../../../../activities/release/target.ts';
import type { KubernetesClient } from '../../../../index.ts';
import { CRD_SAFETY } from '../../kinds.ts';

const OVERRIDE = `to go on regardless, annotate the instance ${CRD_SAFETY}=none`;

export function checkCrds(api: KubernetesClient, signal: AbortSignal): CrdCheck {
  return async ({ owner, history }, { target, change }) => {
    const goesBack = hasObjects(target, lastGood(history)?.objects ?? []);
    const enforced = !goesBack && owner.resource.metadata.annotations?.[CRD_SAFETY] !== 'none';
    const reviews: CrdReview[] = [];
    for (const crd of changedCrds(change))
      reviews.push(await reviewCrd(api, crd, enforced ? change : undefined, signal));
    return verdictOf(reviews);
  };
}

function verdictOf(reviews: readonly CrdReview[]): CrdVerdict {
  const all = (part: keyof CrdReview) => reviews.flatMap((review) => review[part]);
  const findings = [...all('harmful'), ...all('harmless')];
  if (all('harmful').length > 0) {
    const message = listing(`stored resources would lose data or become invalid (${OVERRIDE})`, findings);
    return { findings, refusal: { message, remedy: 'person' } };
  }
  if (all('unchecked').length > 0) {
    const message = listing(
      `a CRD changes, and its stored resources cannot be checked (${OVERRIDE})`,
      all('unchecked'),
    );
    return { findings, refusal: { message, remedy: 'retry' } };
  }
  return { findings };
}
