import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { useWorld } from '../../support/world.ts';
import { archiveOf } from '../images/index.ts';
import { PAUSE_IMAGE, startContainerd, startKubelet } from './daemons.ts';
import { startDns } from './dns.ts';
import { createNetwork } from './network.ts';

/**
 * A world whose cluster has a real node, and no CRDs.
 * @param images The archive that the node has under each image name. It can pull nothing.
 */
export function useNode(images) {
  const world = useWorld({ crds: [] });
  let dns;
  beforeAll(async () => {
    const { workspace } = world.stack;
    createNetwork(workspace.ports.taken['kube-apiserver']);
    dns = await startDns(world.api);
    await startContainerd(workspace);
    for (const [name, archive] of Object.entries({ [PAUSE_IMAGE]: 'pause', ...images })) await load(name, archive);
    await startKubelet(world.stack);
  });
  afterAll(() => void dns?.close());
  return world;
}

export async function load(name, archive) {
  const images = ['--namespace=k8s.io', 'images'];
  await promisify(execFile)('ctr', [...images, 'import', `--index-name=${name}`, archiveOf(archive)]);
}
