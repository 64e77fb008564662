/** The activities that manage an instance's Helm release. Each one reads the manifests from the cluster itself. */
import { inspect, preview } from '../../../../activities/release/inspect.ts';
import type { HelmSettings } from '../../../../activities/release/settings.ts';
import { createReleaseWrites } from '../../../../activities/release/writes.ts';
import type { Call, KubernetesClient } from '../../../../index.ts';
import { checkCrds } from './crd-safety.ts';
import { readInstanceState, type InstanceRef, type ReleaseSettings } from './state.ts';

export type HelmActivities = ReturnType<typeof createHelmActivities>;

export function createHelmActivities(api: KubernetesClient, options: HelmSettings & ReleaseSettings) {
  const readState = (instanceRef: InstanceRef, call: Call) => readInstanceState(api, options, instanceRef, call);
  return {
    inspect: async (instanceRef: InstanceRef, call: Call) =>
      inspect(await readState(instanceRef, call), checkCrds(api, call.signal)),
    preview: async (instanceRef: InstanceRef, call: Call) =>
      preview(await readState(instanceRef, call), checkCrds(api, call.signal)),
    ...createReleaseWrites(api, options, readState),
  };
}
