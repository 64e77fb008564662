/**
 * Plans one resource against the cluster as it would be once the documents are applied.
 *
 * Guarantees: Temporal gets only the objects that the pass reads or follows, cut down to their kinds' schemas. If the
 * pass saw a live object in place of its document, the plan has a warning or has failed.
 */
import { policyOf } from '../../../activities/change-policy/policy.ts';
import { reaches } from '../../../activities/kubernetes/manifest-overlay.ts';
import { parseObject } from '../../../activities/kubernetes/parse.ts';
import { placeName } from '../../../lib/documents/source.ts';
import { ChangePolicy } from '../../../resources/change-policy/kind.ts';
import { deepEqual } from '../../../resources/json.ts';
import { kindKey } from '../../../resources/kind.ts';
import type { AppliedObject, ClusterRead } from '../../../resources/manifests.ts';
import { MAX_PAYLOAD, sizeOf } from '../../../resources/payload.ts';
import { parseSelector } from '../../../resources/selector.ts';
import { CONTROLLER_ROLE } from '../../../workflows/api/service.ts';
import { NOT_MANAGED, outdatedPlan, type Plan } from '../../../workflows/lifecycle/protocol.ts';
import type { Session } from '../../client/session.ts';
import type { Affected } from './affected.ts';
import { isChanged, type Accepted, type Applied } from './apply.ts';
import { titleOf } from './documents.ts';
import { hasTimedOut, requestPlan } from './request.ts';

/** Leaves room in a step's payload for its own input. */
const MAX_MANIFEST_BYTES = MAX_PAYLOAD / 2;

export async function planAffected(session: Session, affected: Affected, applied: readonly Applied[]) {
  const { target, own, follows, unmanaged } = affected;
  if (unmanaged) return { plan: notManaged(unmanaged), warnings: [] };
  if (own?.kind === ChangePolicy && isChanged(own)) return planPolicy(own);
  const reads: ClusterRead[] = [];
  const isNeeded = (one: Accepted) =>
    one === own || follows.includes(one) || reads.some((read) => !read.liveOnly && covers(read, one));
  const needed = () => applied.flatMap((one) => (isChanged(one) && isNeeded(one) ? appliedObject(one, reads) : []));

  // Each round adds an object or a selector that an object matches, so the rounds come to an end.
  for (let manifests = needed(); ; manifests = needed()) {
    if (sizeOf(manifests) > MAX_MANIFEST_BYTES) return { plan: TOO_LARGE, warnings: [] };
    const { reads: latest, ...plan } = await requestPlan(session, target, manifests);
    if (!latest) return { plan: hasTimedOut(plan) ? plan : outdatedPlan(CONTROLLER_ROLE), warnings: [] };
    reads.push(...latest);
    if (deepEqual(needed(), manifests)) return { plan, warnings: applied.flatMap((one) => warningFor(one, latest)) };
  }
}

const TOO_LARGE: Plan = {
  steps: [],
  outcome: 'failed',
  reason: 'TooLarge',
  message: `the manifests that the pass reads exceed ${MAX_MANIFEST_BYTES / 1e6} MB; plan fewer at a time`,
};

/** A policy decides only on its live spec, so its manifest can be checked, but its pass cannot be planned. */
function planPolicy({ after }: Accepted): { plan: Plan; warnings: string[] } {
  const { problem: message } = policyOf(after);
  if (message) return { plan: { steps: [], outcome: 'blocked', reason: 'InvalidPolicy', message }, warnings: [] };
  const warning = 'What a new or edited policy decides is not planned. It may hold or release changes.';
  return { plan: { steps: [], outcome: 'converged' }, warnings: [warning] };
}

function notManaged(message: string): Plan {
  return { steps: [], outcome: 'blocked', reason: NOT_MANAGED, message };
}

function appliedObject(document: Accepted, reads: readonly ClusterRead[]): AppliedObject {
  const { kind, after } = document;
  const selectors = reads.flatMap((read) => (!read.liveOnly && isAbout(read, document) && read.labelSelector) || []);
  const matches = [...new Set(selectors)].filter((selector) => selects(selector, after.metadata.labels));
  return { kind: kindKey(kind), parsed: parseObject(kind, after), matches };
}

function warningFor(document: Applied, reads: readonly ClusterRead[]): string[] {
  if (document.result === 'unchanged') return [];
  const missed = reads.some((read) => (read.liveOnly || !isChanged(document)) && covers(read, document));
  if (!missed) return [];
  const what = `${titleOf(document)} in the cluster, not in ${placeName(document.place)}`;
  return [`The pass looked for ${what}. It may do something else once that is applied.`];
}

/** Whether the read's result could differ once the document is applied. */
function covers(read: ClusterRead, document: Applied): boolean {
  const { labelSelector } = read;
  if (!isAbout(read, document)) return false;
  const versions = 'after' in document ? [document.before, document.after] : [document.manifest];
  return !labelSelector || versions.some((object) => object && selects(labelSelector, object.metadata.labels));
}

function isAbout(read: ClusterRead, { served, ref }: Applied): boolean {
  return read.kind === kindKey(served) && reaches(read, ref);
}

/** An activity may use syntax that only the API server knows. Counting that as a match can only add a warning. */
function selects(selector: string, labels: Record<string, string> | undefined): boolean {
  try {
    return parseSelector(selector)(labels ?? {});
  } catch {
    return true;
  }
}
