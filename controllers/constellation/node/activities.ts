import { mayCollide } from '../../../activities/cloud/group-id.ts';
import type { DesiredImage, SetGroupImage } from '../../../activities/cloud/index.ts';
import { classifyError } from '../../../activities/kubernetes/classify-error.ts';
import { isDeleting, parseObject, SECOND } from '../../../index.ts';
import type { Call, Kind, KubernetesClient, ParsedObject, Resource } from '../../../index.ts';
import { batched } from '../../../lib/batched.ts';
import { NodeVersion, ScalingGroup } from '../kinds.ts';

/** Many calls share one list request, so it has its own timeout instead of any caller's signal. */
const LIST_TIMEOUT = 10 * SECOND;

export type ConstellationActivities = ReturnType<typeof createConstellationActivities>;

export function createConstellationActivities(api: KubernetesClient) {
  async function list<Body>(kind: Kind<Body>): Promise<ParsedObject<Body>[]> {
    const items = await api.list(kind, {}, AbortSignal.timeout(LIST_TIMEOUT)).catch((error: unknown) => {
      throw classifyError(`list ${kind.plural}`, error);
    });
    return items.map((raw) => parseObject(kind, raw));
  }
  const listVersions = batched(() => list(NodeVersion));
  const listGroups = batched(() => list(ScalingGroup));

  return {
    /**
     * Finds the ScalingGroups that want another image, and that a write to this group might also change. A pass does
     * not list them itself, because every group's history would then contain all the other groups.
     */
    async findRivals({ groupId, image }: DesiredImage, call: Call): Promise<SetGroupImage['rivals']> {
      const versions = usable(NodeVersion, await listVersions(), call);
      const others = versions.filter(({ spec }) => spec?.image && spec.image !== image);
      if (others.length === 0) return [];
      const images = new Map(others.map(({ metadata, spec }) => [metadata.name, spec?.image]));

      return usable(ScalingGroup, await listGroups(), call).flatMap((group) => {
        const [theirId, theirImage] = [group.spec?.groupId, images.get(group.spec?.nodeImage ?? '')];
        if (!theirId || !theirImage || isDeleting(group) || !mayCollide(groupId, theirId)) return [];
        return [{ kind: ScalingGroup.kind, name: group.metadata.name, groupId: theirId, image: theirImage }];
      });
    },
  };
}

/** The list is shared with other calls, so a plan's manifests are laid over it only afterwards. */
function usable<Body>(kind: Kind<Body>, live: ParsedObject<Body>[], { manifests }: Call): Resource<Body>[] {
  return (manifests?.overlay(kind, {}, live) ?? live).flatMap((one) => (one.flaw === undefined ? [one.object] : []));
}
