/** The activities that manage an extension's Helm release. Each one gets the manifests for itself, and returns none. */
import { LiveObjects } from '../../../../activities/helm/live-objects.ts';
import { inspect, preview } from '../../../../activities/release/inspect.ts';
import { missingSafeguards } from '../../../../activities/release/safeguards.ts';
import type { HelmSettings } from '../../../../activities/release/settings.ts';
import { MAX_RELEASE_NAME, readOwner, type OwnerRef } from '../../../../activities/release/state.ts';
import { createReleaseWrites } from '../../../../activities/release/writes.ts';
import type { Call, PlannedStep } from '../../../../index.ts';
import type { Installation } from '../../bundle.ts';
import { ClusterExtension } from '../../kinds.ts';
import type { ExtensionInspection } from '../../release.ts';
import { readAvailability } from './availability.ts';
import { checkCrds } from './crd-safety.ts';
import { accountProblem, uncheckedAccount } from './permissions.ts';
import { readExtensionState, releaseOwnerOf, type ExtensionState, type ReleaseContext } from './state.ts';

export interface ExtensionRef extends OwnerRef {
  /** Default: the installed bundle. */
  bundle?: Installation | undefined;
}

export type ReleaseActivities = ReturnType<typeof createReleaseActivities>;

export function createReleaseActivities(context: ReleaseContext, settings: HelmSettings) {
  const { api, oldReleases } = context;
  const readState = async (ref: ExtensionRef, call: Call) =>
    readExtensionState(context, await readOwner(api, ClusterExtension, ref, call), ref.bundle, call);

  const writes = createReleaseWrites(api, settings, readState);

  async function permissionProblem({ owner, prepared, inspection }: ExtensionState, { signal }: Call) {
    if (!owner.account || !prepared) return undefined;
    const message = await accountProblem(api, owner.account, prepared, inspection.content?.released === true, signal);
    return message === undefined ? undefined : ({ reason: 'PermissionMissing', message, remedy: 'retry' } as const);
  }

  return {
    async inspect(ref: ExtensionRef, call: Call): Promise<ExtensionInspection> {
      const state = await readState(ref, call);
      const { extension, installed, released, oldRelease } = state;
      const inspection = await inspect(state, checkCrds(api, state, call.signal));
      const problem = inspection.problem ?? (await permissionProblem(state, call));
      const objects = new LiveObjects(api, extension.spec.namespace, call);
      const availability = installed && (await readAvailability(released, objects));
      return { ...inspection, problem, installed, availability, oldRelease };
    },

    async preview(ref: ExtensionRef, call: Call): Promise<PlannedStep[]> {
      const state = await readState(ref, call);
      return [...(await preview(state, checkCrds(api, state, call.signal))), ...uncheckedAccount(api, state)];
    },

    explain: async ({ bundle, why }: { bundle: Installation; why: string }): Promise<PlannedStep[]> => [
      { type: 'notice', label: `choose bundle ${bundle.name}, from ${bundle.image}. ${why}` },
    ],

    ...writes,
    takeOver: writes.install,

    removeOldRelease: async (ref: ExtensionRef, call: Call) =>
      oldReleases.remove(await oldReleases.find(ref, call.signal), call),

    /** It gives no object an owner, because that would undo a deletion with `--cascade=orphan`. */
    async keepCrds({ name, uid }: Pick<OwnerRef, 'name' | 'uid'>, call: Call): Promise<void> {
      const extension =
        name.length > MAX_RELEASE_NAME ? undefined : await api.get(ClusterExtension, { name }, call.signal);
      if (extension?.metadata.uid !== uid) return;
      const objects = new LiveObjects(api, '', call);
      for (const { live, patch } of await missingSafeguards(api, releaseOwnerOf(extension), [], call)) {
        await objects.patch(live, patch);
      }
    },
  };
}
