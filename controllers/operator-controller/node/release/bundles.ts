/** Pulls bundle images by their digests. It keeps the last few, because each step of an install reads its bundle. */
import { mkdir } from 'node:fs/promises';
import type { RegistryClient } from '../../../../activities/registry/client.ts';
import { asImageError, ImageError } from '../../../../activities/registry/errors.ts';
import { unpackLayers } from '../../../../activities/registry/layers.ts';
import type { Limits } from '../../../../activities/registry/limits.ts';
import { readPullSecrets, type SecretRef } from '../../../../activities/registry/pull-secrets.ts';
import { parseReference } from '../../../../activities/registry/reference.ts';
import { PreconditionError } from '../../../../activities/release/failure.ts';
import type { KubernetesClient } from '../../../../index.ts';
import { readBundle, type Bundle } from '../render/bundle.ts';

const MAX_KEPT = 16;

export interface PullSettings {
  limits: Limits;
  /** The folder that holds layers while they are being read. */
  scratch: string;
  pullSecret: SecretRef | undefined;
}

/** Rejects with a `PreconditionError` if the image cannot be pulled or is no bundle. */
export type PullBundle = (image: string, signal: AbortSignal) => Promise<Bundle>;

export function bundlePuller(api: KubernetesClient, registry: RegistryClient, settings: PullSettings): PullBundle {
  const { limits, scratch, pullSecret } = settings;
  const kept = new Map<string, Bundle>();

  async function pull(image: string, signal: AbortSignal): Promise<Bundle> {
    const credentials = await readPullSecrets(api, pullSecret ? [pullSecret] : [], signal);
    const source = { reference: parseReference(image), credentials };
    const { layers } = await registry.image(source, await registry.resolve(source, signal), signal);
    await mkdir(scratch, { recursive: true });
    const files = await unpackLayers(layers, { scratch, limits, signal });
    return readBundle(files, limits).finally(() => files.close());
  }

  return async (image, signal) => {
    const bundle = kept.get(image) ?? (await pull(image, signal).catch(explain));
    kept.delete(image);
    kept.set(image, bundle);
    for (const oldest of [...kept.keys()].slice(0, -MAX_KEPT)) kept.delete(oldest);
    return bundle;
  };
}

function explain(thrown: unknown): never {
  const error = asImageError(thrown);
  if (!(error instanceof ImageError)) throw error;
  throw error.lasting
    ? new PreconditionError(error.message, 'person', 'UnsupportedBundle')
    : new PreconditionError(error.message, 'retry', 'PullFailed');
}
