/** The half of an uninstall that is in the cluster. */
import { hasStatus, isNotFound } from '../../../activities/kubernetes/api-error.ts';
import { NotInstalledError } from '../../../activities/kubernetes/discovery.ts';
import { isDeleting } from '../../../resources/object.ts';
import type { Controller } from '../../../workflows/api/controller.ts';
import { holdsFinalizer } from '../../../workflows/lifecycle/finalizer.ts';
import { targetOf, type Target } from '../../client/names.ts';
import type { Session } from '../../client/session.ts';

export interface Held extends Target {
  finalizer: string;
  deleting: boolean;
}

const MAX_ATTEMPTS = 5;

/** Also those that the controller would not select today. */
export async function findHeld(session: Session, controller: Controller): Promise<Held[]> {
  const finalizer = controller.finalizer?.name;
  if (finalizer === undefined) return [];
  const held: Held[] = [];
  await session.askCluster(async (api, signal) => {
    try {
      for await (const { items } of api.pages(controller.kind, {}, signal)) {
        for (const object of items.filter((one) => holdsFinalizer(controller, one.metadata))) {
          held.push({ ...targetOf(controller, object.metadata), finalizer, deleting: isDeleting(object) });
        }
      }
    } catch (error) {
      if (!(error instanceof NotInstalledError)) throw error;
    }
  });
  return held;
}

/** False if the finalizer or its object had already gone. */
export function release(session: Session, { controller, ref, finalizer }: Held): Promise<boolean> {
  return session.askCluster(async (api, signal) => {
    for (let attempt = 1; ; attempt++) {
      const object = await api.get(controller.kind, ref, signal);
      if (!object || !holdsFinalizer(controller, object.metadata)) return false;
      // The patch replaces the whole list, so it must not land on one that somebody has changed since.
      const { resourceVersion, finalizers = [] } = object.metadata;
      const metadata = { resourceVersion, finalizers: finalizers.filter((name) => name !== finalizer) };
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
