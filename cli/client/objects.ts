/** Reads managed objects from the cluster. */
import { hasStatus } from '../../activities/kubernetes/api-error.ts';
import type { RawObject, Selection } from '../../activities/kubernetes/client.ts';
import { parseObject } from '../../activities/kubernetes/parse.ts';
import type { ParsedObject } from '../../resources/object.ts';
import type { Controller } from '../../workflows/api/controller.ts';
import type { Deployment } from './deployment.ts';
import { CommandError, EXIT } from './exit.ts';
import { flatMapObjects } from './listing.ts';
import type { Session } from './session.ts';

export interface LiveObject {
  parsed: ParsedObject;
  /** Why the deployment gives the object no workflow. */
  unmanaged: string | undefined;
}

export function liveObjectOf(deployment: Deployment, controller: Controller, object: RawObject): LiveObject {
  return { parsed: parseObject(controller.kind, object), unmanaged: deployment.whyUnmanaged(controller, object) };
}

export function listObjects(session: Session, deployment: Deployment, controller: Controller, selection: Selection) {
  return session.askCluster(async (api, signal) => {
    try {
      const pages = api.pages(controller.kind, selection, signal);
      return await flatMapObjects(pages, (object) => [liveObjectOf(deployment, controller, object)]);
    } catch (error) {
      const isBadSelector = selection.labelSelector !== undefined && hasStatus(error, 400);
      throw isBadSelector ? new CommandError(EXIT.usage, `-l: ${error.message}`) : error;
    }
  });
}
