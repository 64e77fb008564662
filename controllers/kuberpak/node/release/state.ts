/**
 * Reads the state of a BundleInstance's release. It has content only if the Bundle's ConfigMaps are complete, and throws
 * a `StaleError` if the instance or its Bundle has changed since the pass read them.
 */
import { readObject, readOwner, readReleaseState } from '../../../../activities/release/state.ts';
import type { OwnerRef, ReleaseState } from '../../../../activities/release/state.ts';
import { StaleError, type Call, type KubernetesClient } from '../../../../index.ts';
import { Bundle, BundleInstance, INSTALL_NAMESPACE, INSTANCE_LABEL } from '../../kinds.ts';
import { bundleProblem } from '../../problem.ts';
import { readSource } from './source.ts';
import { targetSourceOf } from './target.ts';

export interface InstanceRef extends OwnerRef {
  /** If this is false, only the release is read, and not the Bundle. */
  bundleReady: boolean;
}

export interface ReleaseSettings {
  /** The namespace of the Bundles' ConfigMaps. */
  storageNamespace: string;
  timeLimit: number;
}

export async function readInstanceState(
  api: KubernetesClient,
  { storageNamespace, timeLimit }: ReleaseSettings,
  instanceRef: InstanceRef,
  call: Call,
): Promise<ReleaseState> {
  const instance = await readOwner(api, BundleInstance, instanceRef, call);
  const owner = { kind: BundleInstance, resource: instance, nameLabel: INSTANCE_LABEL };
  async function desired() {
    if (!instanceRef.bundleReady) return undefined;
    const bundle = await readBundle(api, instance, call);
    return targetSourceOf(instance, await readSource(api, bundle, storageNamespace, call.signal));
  }
  const namespace = instance.metadata.annotations?.[INSTALL_NAMESPACE];
  return readReleaseState(api, { owner, namespace, timeLimit, desired }, call);
}

async function readBundle(api: KubernetesClient, { spec: { bundleName: name } }: BundleInstance, call: Call) {
  const parsed = await readObject(api, Bundle, name, call);
  if (parsed && parsed.flaw === undefined && !bundleProblem(name, parsed.object)) return parsed.object;
  throw new StaleError(`Bundle ${name} changed during the pass`);
}
