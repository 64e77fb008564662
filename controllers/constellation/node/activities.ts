import { mayCollide } from '../../../activities/cloud/group-id.ts';
import type { DesiredImage, SetGroupImage } from '../../../activities/cloud/index.ts';
import { classifyError } from '../../../activities/kubernetes/classify-error.ts';
import { displayName, isDeleting, parseObject, SECOND } from '../../../index.ts';
import type { Kind, KubernetesClient, Resource } from '../../../index.ts';
import { batched } from '../../../lib/batched.ts';
import { NodeVersion, ScalingGroup } from '../kinds.ts';

/** A list serves many calls, so the signal of none of them may end it. */
const LIST_TIMEOUT = 10 * SECOND;

export type ConstellationActivities = ReturnType<typeof createConstellationActivities>;

export function createConstellationActivities(api: KubernetesClient) {
  async function list<Body>(kind: Kind<Body>): Promise<Resource<Body>[]> {
    const items = await api.list(kind, {}, AbortSignal.timeout(LIST_TIMEOUT)).catch((error: unknown) => {
      throw classifyError(`list ${kind.plural}`, error);
    });
    return items.map((raw) => parseObject(kind, raw)).flatMap((one) => (one.flaw === undefined ? [one.object] : []));
  }
  const listVersions = batched(() => list(NodeVersion));
  const listGroups = batched(() => list(ScalingGroup));

  return {
    /**
     * The ScalingGroups that want another image, and that a write to this group might move too. A pass does not list
     * them itself, since every group's history would then hold all the others.
     */
    async findRivals({ groupId, image }: DesiredImage): Promise<SetGroupImage['rivals']> {
      const others = (await listVersions()).filter(({ spec }) => spec?.image && spec.image !== image);
      if (others.length === 0) return [];
      const images = new Map(others.map(({ metadata, spec }) => [metadata.name, spec?.image]));

      return (await listGroups()).flatMap((group) => {
        const [theirId, theirImage] = [group.spec?.groupId, images.get(group.spec?.nodeImage ?? '')];
        if (!theirId || !theirImage || isDeleting(group) || !mayCollide(groupId, theirId)) return [];
        return [{ name: displayName(ScalingGroup, group.metadata), groupId: theirId, image: theirImage }];
      });
    },
  };
}
