/**
 * Decides whether an extension may change its CRDs. As in OLM, any finding refuses the change, whether or not a stored
 * resource would suffer. The content of the last good revision is never refused, so there is always a way back.
 */
import { reviewCrd } from '../../../../activities/helm/crd-review.ts';
import { changedCrds, type CrdCheck } from '../../../../activities/release/crd-check.ts';
import { listing } from '../../../../activities/release/messages.ts';
import type { KubernetesClient } from '../../../../index.ts';
import type { ExtensionState } from './state.ts';

const TITLE =
  'the change to its CRDs is unsafe (to go on regardless, set spec.install.preflight.crdUpgradeSafety.enforcement to None)';

export function checkCrds(
  api: KubernetesClient,
  { extension, keepsInstalled }: ExtensionState,
  signal: AbortSignal,
): CrdCheck {
  const enforced = !keepsInstalled && extension.spec.install?.preflight?.crdUpgradeSafety.enforcement !== 'None';
  return async (_, { change }) => {
    const findings: string[] = [];
    for (const crd of changedCrds(change)) findings.push(...(await reviewCrd(api, crd, undefined, signal)).harmless);
    if (!enforced || findings.length === 0) return { findings };
    return { findings, refusal: { message: listing(TITLE, findings), remedy: 'person' } };
  };
}
