import { posix } from 'node:path';
import type { Image } from '../../../../activities/registry/client.ts';
import { PullError } from '../../../../activities/registry/errors.ts';
import { unpackLayers } from '../../../../activities/registry/layers.ts';
import type { Limits } from '../../../../activities/registry/limits.ts';
import { writeContent } from './content.ts';
import type { Encoder } from './encoder.ts';
import { catalogFiles } from './walk.ts';

export const CONFIGS_LABEL = 'operators.operatorframework.io.index.configs.v1';

/** Unpacks a catalog image into `folder`, in the format that `content.ts` defines. */
export async function unpackCatalog(
  image: Image,
  folder: string,
  { encoder, limits, signal }: { encoder: Encoder; limits: Limits; signal: AbortSignal },
): Promise<void> {
  const label = image.labels[CONFIGS_LABEL];
  if (!label) throw new PullError(`the image has no label ${CONFIGS_LABEL}`, { lasting: true });
  const root = posix.resolve('/', label);

  encoder.warmUp();
  const files = await unpackLayers(image.layers, { scratch: folder, limits, signal });
  try {
    if (files.typeOf(root) !== 'directory') {
      const problem = `the image has no directory ${root}, which its label ${CONFIGS_LABEL} names`;
      throw new PullError(problem, { lasting: true });
    }
    const paths = await catalogFiles(files, root, limits, signal);
    await writeContent(folder, encoder.encode(files, paths, signal), limits);
  } finally {
    await files.close();
  }
}
