/** Nothing else would ever remove the two annotations through which a member talks to its change policies. */
import { hasChangePolicies } from '../../../activities/change-policy/policy.ts';
import { isNotFound } from '../../../activities/kubernetes/api-error.ts';
import type { RawObject } from '../../../activities/kubernetes/client.ts';
import { RECORD, VERDICTS } from '../../../resources/change-policy/annotations.ts';
import type { Controller } from '../../../workflows/api/controller.ts';
import { flatMapObjects } from '../../client/listing.ts';
import { targetOf, type Target } from '../../client/names.ts';
import type { Session } from '../../client/session.ts';

export interface NotedTarget extends Target {
  annotations: string[];
}

export async function findNoted(session: Session, controller: Controller): Promise<NotedTarget[]> {
  if (controller.permits === false) return [];
  const select = ({ metadata }: RawObject) => {
    const annotations = [RECORD, VERDICTS].filter((name) => metadata.annotations?.[name] !== undefined);
    return annotations.length > 0 ? [{ ...targetOf(controller, metadata), annotations }] : [];
  };
  try {
    return await session.askCluster((api, signal) =>
      flatMapObjects(api.pages(controller.kind, { metadataOnly: true }, signal), select),
    );
  } catch (error) {
    // An installation that has no change policies must not need another permission.
    if (await session.askCluster(hasChangePolicies).catch(() => false)) throw error;
    return [];
  }
}

/** Returns false if the object was already gone. */
export function removeNotes(session: Session, { controller, ref }: Target): Promise<boolean> {
  const patch = { metadata: { annotations: { [RECORD]: null, [VERDICTS]: null } } };
  return session.askCluster(async (api, signal) => {
    try {
      await api.patch(controller.kind, ref, patch, { signal });
      return true;
    } catch (error) {
      if (isNotFound(error, ref.name)) return false;
      throw error;
    }
  });
}
