/** Reads followed objects from the cluster, and hashes them as the dispatcher does. */
import { z } from 'zod';
import { hasStatus } from '../../activities/kubernetes/api-error.ts';
import type { KubernetesClient, RawObject, Selection } from '../../activities/kubernetes/client.ts';
import { parseObject } from '../../activities/kubernetes/parse.ts';
import { refOf } from '../../resources/object.ts';
import { RelatedIndex } from '../../workers/dispatcher/related-index.ts';
import { followsOf, type Controller, type Follow } from '../../workflows/api/controller.ts';
import { listedPart } from '../../workflows/lifecycle/listed-part.ts';
import {
  followedPart,
  followsByName,
  listOfTargets,
  type Target,
  type Targets,
} from '../../workflows/lifecycle/revision.ts';
import { flatMapObjects } from './listing.ts';
import type { Session } from './session.ts';

const LABEL_VALUE = /^[a-z0-9]([\w.-]{0,61}[a-z0-9])?$/i;

/** Returns one part of a revision, or undefined if the user may not read the objects for it. */
export type FollowedReader = (follow: Follow, targets: Targets) => Promise<string | undefined>;

/** For a few resources: reads only the objects at each target. */
export function readingEach(session: Session, controller: Controller): FollowedReader {
  return async (follow, targets) => {
    if (targets === undefined) return followedPart();
    const index = await indexOf(session, controller, follow, async (api, put, signal) => {
      for (const target of listOfTargets(targets))
        (await objectsAt(api, controller, follow, target, signal)).forEach(put);
    });
    return index?.revisionPartAt(targets);
  };
}

/** For many resources, all in `namespace` if that is given: lists each followed kind once. */
export function listingOnce(session: Session, controller: Controller, namespace: string | undefined): FollowedReader {
  const lists = new Map<string, Promise<RelatedIndex | undefined>>();
  return async (follow, targets) => {
    const [target] = listOfTargets(targets);
    if (target === undefined) return targets ? listedPart([]) : followedPart();
    const spansResources = !follow.namespace && controller.kind.scope === 'Namespaced';
    const listed = spansResources ? namespace : refOf(target).namespace;
    const key = `${followsOf(controller).indexOf(follow)}/${listed}`;
    const list =
      lists.get(key) ??
      indexOf(session, controller, follow, (api, put, signal) =>
        flatMapObjects(api.pages(follow.kind, selectionOf(follow, listed, follow.label), signal), (object) => [
          put(object),
        ]),
      );
    lists.set(key, list);
    return (await list)?.revisionPartAt(targets);
  };
}

type Fill = (api: KubernetesClient, put: (object: RawObject) => void, signal: AbortSignal) => Promise<unknown>;

async function indexOf(session: Session, controller: Controller, follow: Follow, fill: Fill) {
  const index = new RelatedIndex(controller, follow, () => {});
  return session.askCluster(async (api, signal) => {
    try {
      await fill(api, (object) => index.put(parseObject(follow.kind, object)), signal);
      return index;
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
      session.noteOnce(`Changes to ${follow.kind.plural} are not checked, because you may not read them.`);
      return undefined;
    }
  });
}

async function objectsAt(
  api: KubernetesClient,
  controller: Controller,
  follow: Follow,
  target: Target,
  signal: AbortSignal,
) {
  const { namespace, name } = refOf(target);
  if (followsByName(controller, follow))
    return [await api.get(follow.kind, { namespace, name }, signal)].flatMap((one) => one ?? []);
  // The value comes from a user's spec. If no label can have it, it must not become part of a selector.
  const labelSelector = follow.label && LABEL_VALUE.test(name) ? `${follow.label}=${name}` : follow.label;
  return api.list(follow.kind, selectionOf(follow, namespace, labelSelector), signal);
}

/** If only the metadata matters, the objects' content is not downloaded. That can be many megabytes. */
function selectionOf(
  { kind, byOwner }: Follow,
  namespace: string | undefined,
  labelSelector: string | undefined,
): Selection {
  const schema = kind.schema(z);
  const readsNothing = schema instanceof z.ZodObject && !schema.def.catchall && Object.keys(schema.shape).length === 0;
  return { namespace, labelSelector, metadataOnly: byOwner ?? readsNothing };
}
