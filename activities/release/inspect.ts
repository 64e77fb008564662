/** What the two read steps report about a release's state. */
import type { PlannedStep } from '../../resources/changes.ts';
import { truncate } from '../../resources/event.ts';
import type { Inspection } from '../../resources/release/decision.ts';
import { manifestName } from '../helm/manifest.ts';
import { previewChange } from '../helm/preview.ts';
import type { CrdCheck } from './crd-check.ts';
import type { Drift } from './drift.ts';
import { eventMessages } from './messages.ts';
import type { ReleaseState } from './state.ts';

/** More would not fit in a payload beside the objects' fields. */
const MAX_PLANNED_FINDINGS = 500;

/** Adds the verdict on the CRDs to the inspection. */
export async function inspect(state: ReleaseState, checkCrds: CrdCheck): Promise<Inspection> {
  const { inspection, prepared } = state;
  if (!prepared || inspection.content?.released) return inspection;
  const { findings, refusal } = await checkCrds(state, prepared);
  if (!refusal) return { ...inspection, crdWarnings: eventMessages(findings) };
  return { ...inspection, problem: { reason: inspection.release ? 'UpgradeFailed' : 'InstallFailed', ...refusal } };
}

export async function preview(state: ReleaseState, checkCrds: CrdCheck): Promise<PlannedStep[]> {
  const { inspection, prepared } = state;
  if (!prepared) return [];
  if (inspection.content?.released) {
    const repairs = previewChange({ ...prepared.change, applied: prepared.drifted });
    return [...repairs, ...notices(prepared.undecided.map(describeUndecided))];
  }
  const { findings } = await checkCrds(state, prepared);
  return [...previewChange(prepared.change), ...notices(findings)];
}

function notices(findings: readonly string[]): PlannedStep[] {
  const labels = findings.slice(0, MAX_PLANNED_FINDINGS).map((finding) => `finding: ${truncate(finding)}`);
  if (findings.length > labels.length) labels.push(`and ${findings.length - labels.length} more findings`);
  return labels.map((label) => ({ type: 'notice', label }));
}

function describeUndecided({ manifest, paths }: Drift['undecided'][number]): string {
  const doubt = `cannot tell without a dry run whether ${manifestName(manifest)} has drifted`;
  return `${doubt}: a webhook or the API server may have changed ${paths.join(', ')}`;
}
