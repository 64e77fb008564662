/**
 * Adds to a policy's status what only its members know: their changes.
 *
 * Guarantees: the changes of a pending approval are those that its ID is a hash of, or the first of them.
 */
import { missingApproval } from '../../../activities/change-policy/approval.ts';
import { memberOf, type Member } from '../../../activities/change-policy/member.ts';
import { Round } from '../../../activities/change-policy/round.ts';
import type { Standing } from '../../../activities/change-policy/standing.ts';
import { hasStatus } from '../../../activities/kubernetes/api-error.ts';
import { kindOf } from '../../../activities/kubernetes/kinds.ts';
import type { Transition } from '../../../resources/change-policy/annotations.ts';
import type { PolicyStatus } from '../../../resources/change-policy/kind.ts';
import { isDeleting } from '../../../resources/object.ts';
import { flatMapObjects } from '../../client/listing.ts';
import type { Session } from '../../client/session.ts';
import type { LivePolicy } from './policy.ts';

export type Approval = NonNullable<PolicyStatus['pendingApproval']>;

/** The members of one wave that have the same change in the same state. */
export interface Change extends Transition {
  wave: string;
  state: 'held' | 'inProgress' | 'failed';
  members: string[];
}

export interface Progress {
  /** Absent if the members may not be listed. */
  changes?: Change[] | undefined;
  pendingApproval?: Approval | undefined;
}

export async function readProgress(session: Session, policy: LivePolicy): Promise<Progress> {
  const { members: type, pendingApproval } = policy.status;
  if (!type || policy.problem !== undefined) return { changes: [], pendingApproval };
  const members = await listMembers(session, type);
  if (!members) return { pendingApproval };

  const round = new Round({ policy, policies: [policy], members, now: Date.now() });
  const changes = round.waves.flatMap(({ wave, members }) => changesOf(wave.name, members));
  const wave = round.waves.find(({ wave }) => wave.name === pendingApproval?.wave);
  const offer = wave && missingApproval(policy, round.rollout, wave);
  return { changes, pendingApproval: offer?.id === pendingApproval?.id ? offer : pendingApproval };
}

/** Asks discovery for the kind, because the members' controller may belong to another program. */
function listMembers(session: Session, { apiVersion, resource }: NonNullable<PolicyStatus['members']>) {
  return session.askCluster(async (api, signal): Promise<Member[] | undefined> => {
    const served = (await api.resourcesIn(apiVersion, signal)).find(({ name }) => name === resource);
    if (!served) return [];
    try {
      const pages = api.pages(kindOf(apiVersion, served), { metadataOnly: true }, signal);
      return await flatMapObjects(pages, (object) => (isDeleting(object) ? [] : [memberOf(object)]));
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
      session.noteOnce(`Only what the policy's status has is shown, because you may not list ${resource}.`);
      return undefined;
    }
  });
}

function changesOf(wave: string, standings: readonly Standing[]): Change[] {
  const changes = new Map<string, Change>();
  for (const { member, request, underWay, failure } of standings) {
    const state = failure ? 'failed' : underWay ? 'inProgress' : 'held';
    const transition = state === 'held' ? request : member.record?.change;
    if (!transition) continue;
    const { from, to } = transition;
    const key = JSON.stringify([state, from, to]);
    const change = changes.get(key) ?? { wave, state, from, to, members: [] };
    change.members.push(member.key);
    changes.set(key, change);
  }
  return [...changes.values()];
}
