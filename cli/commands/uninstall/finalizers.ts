/** The Kubernetes half of an uninstall. */
import { hasStatus, isNotFound } from '../../../activities/kubernetes/api-error.ts';
import type { RawObject } from '../../../activities/kubernetes/client.ts';
import { isDeleting } from '../../../resources/object.ts';
import type { Controller } from '../../../workflows/api/controller.ts';
import { heldFinalizers, holdsFinalizer } from '../../../workflows/lifecycle/finalizer.ts';
import { flatMapObjects } from '../../client/listing.ts';
import { targetOf, type Target } from '../../client/names.ts';
import type { Session } from '../../client/session.ts';

export interface FinalizerTarget extends Target {
  finalizers: string[];
  deleting: boolean;
}

const MAX_ATTEMPTS = 5;

/** Finds the objects that have the controller's finalizer, including those that the controller no longer selects. */
export async function findFinalizers(session: Session, controller: Controller): Promise<FinalizerTarget[]> {
  if (!controller.finalizer) return [];
  const select = (object: RawObject) => {
    const finalizers = heldFinalizers(controller, object.metadata);
    return finalizers.length > 0
      ? [{ ...targetOf(controller, object.metadata), finalizers, deleting: isDeleting(object) }]
      : [];
  };
  return session.askCluster((api, signal) => flatMapObjects(api.pages(controller.kind, {}, signal), select));
}

/** Returns false if the finalizer or its object was already gone. */
export function removeFinalizer(session: Session, { controller, ref }: Target): Promise<boolean> {
  return session.askCluster(async (api, signal) => {
    for (let attempt = 1; ; attempt++) {
      const object = await api.get(controller.kind, ref, signal);
      if (!object || !holdsFinalizer(controller, object.metadata)) return false;
      // The patch replaces the whole list, so resourceVersion makes it fail if the list has changed since the read.
      const { resourceVersion, finalizers = [] } = object.metadata;
      const ours = heldFinalizers(controller, object.metadata);
      const metadata = { resourceVersion, finalizers: finalizers.filter((name) => !ours.includes(name)) };
      try {
        await api.patch(controller.kind, ref, { metadata }, { signal });
        return true;
      } catch (error) {
        if (isNotFound(error, ref.name)) return false;
        if (!hasStatus(error, 409) || attempt === MAX_ATTEMPTS) throw error;
      }
    }
  });
}
