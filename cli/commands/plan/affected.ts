/** Finds the resources that manifests are about: those that they define, and those in which they would start a pass. */
import type { RawObject } from '../../../activities/kubernetes/client.ts';
import { parseObject } from '../../../activities/kubernetes/parse.ts';
import type { ControllerConfig } from '../../../resources/controller-config.ts';
import { kindKey } from '../../../resources/kind.ts';
import { keyOf, suspensionOf, type ParsedObject } from '../../../resources/object.ts';
import { followsOf, type Controller, type Follow } from '../../../workflows/api/controller.ts';
import * as revision from '../../../workflows/lifecycle/revision.ts';
import { flatMapObjects } from '../../client/listing.ts';
import { targetOf, type Target } from '../../client/names.ts';
import type { Session } from '../../client/session.ts';
import { isChanged, type Accepted, type Applied } from './apply.ts';

export interface Affected {
  target: Target;
  /** The resource's own document, if it has one. */
  own: Accepted | undefined;
  /** The documents of the objects that the resource follows. */
  follows: Accepted[];
  /** Those of them whose change would start a pass. */
  causes: Accepted[];
  suspended: boolean;
  /** Why the deployment would not manage the resource, if its record says so. The workers check that too. */
  unmanaged: string | undefined;
}

/** A document as the dispatcher would see it through one of a controller's `follows`. */
interface Followed {
  follow: Follow;
  document: Accepted;
  /** Where followers find the object, before and after. */
  targets: (revision.Target | undefined)[];
  startsPass: boolean;
}

export async function findAffected(
  session: Session,
  controller: Controller,
  applied: readonly Applied[],
): Promise<Affected[]> {
  const [kind, follows] = [controller.kind, followsOf(controller)];
  const deployment = await session.deployment();
  const config = deployment.configOf(controller);
  const accepted = applied.filter((one) => 'after' in one);
  const followed = follows.flatMap((follow) =>
    accepted.filter((one) => one.kind === follow.kind).map((one) => asFollowed(controller, follow, one)),
  );
  const usesSettings = ({ follow }: Followed) => follow.namespace !== undefined || controller.namespace !== undefined;
  if (!deployment.record && followed.some(usesSettings)) {
    session.noteOnce("The deployment has not published its settings, so this shell's decide which resources follow.");
  }

  function affectedBy(raw: RawObject, own?: Accepted): Affected[] {
    const parsed = parseObject(kind, raw);
    const wanted = new Map(
      follows.map((follow) => [follow, attempt(() => revision.targetsOf(follow, config, parsed))]),
    );
    const found = followed.filter(({ follow, targets }) =>
      revision.listOfTargets(wanted.get(follow)).some((target) => targets.includes(target)),
    );
    const documentsOf = (some: Followed[]) => [...new Set(some.map(({ document }) => document))];
    const causes = documentsOf(found.filter(({ startsPass }) => startsPass));
    if (!own && causes.length === 0) return [];
    const suspended = suspensionOf(raw.metadata) !== undefined;
    const unmanaged = deployment.whyExcluded(controller, raw);
    return [
      { target: targetOf(controller, raw.metadata), own, follows: documentsOf(found), causes, suspended, unmanaged },
    ];
  }

  const affected = accepted.filter((one) => one.kind === kind).flatMap((own) => affectedBy(own.after, own));
  if (!deployment.runs(controller)) return affected;

  // A rejected document counts too: its live object must not be planned in its place.
  const defined = new Set(
    applied.filter(({ served }) => kindKey(served) === kindKey(kind)).map(({ ref }) => keyOf(ref)),
  );
  const live = (raw: RawObject) => (defined.has(keyOf(raw.metadata)) ? [] : affectedBy(raw));
  for (const namespace of namespacesToSearch(controller, config, followed)) {
    const pages = session.askCluster((api, signal) => flatMapObjects(api.pages(kind, { namespace }, signal), live));
    affected.push(...(await pages));
  }
  return affected;
}

function asFollowed(controller: Controller, follow: Follow, document: Accepted): Followed {
  const stateOf = (parsed: ParsedObject | undefined) => ({
    target: parsed && revision.targetOfRelated(controller, follow, parsed.object),
    digest: parsed && attempt(() => revision.relatedDigest(follow, parsed)),
  });
  const before = stateOf(document.before && parseObject(follow.kind, document.before));
  const after = stateOf(parseObject(follow.kind, document.after));
  const same = before.target === after.target && before.digest === after.digest && after.digest !== undefined;
  return {
    follow,
    document,
    targets: [before.target, after.target],
    startsPass: isChanged(document) && (follow.byOwner ?? !same),
  };
}

/** Undefined stands for all namespaces. It is avoided where possible, since a user may have access to only some. */
function namespacesToSearch(controller: Controller, { settings }: ControllerConfig, followed: Followed[]) {
  const namespaces = followed
    .filter(({ startsPass }) => startsPass)
    .map(({ follow, document }) => {
      if (controller.kind.scope === 'Cluster') return undefined;
      return controller.namespace?.(settings) ?? (follow.namespace ? undefined : document.ref.namespace);
    });
  return namespaces.includes(undefined) ? [undefined] : [...new Set(namespaces)];
}

/** A controller's code may throw for one object. As in the dispatcher, that must not stop the others. */
function attempt<T>(compute: () => T): T | undefined {
  try {
    return compute();
  } catch {
    return undefined;
  }
}
