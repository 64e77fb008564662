/** How an unpacked Bundle is stored in ConfigMaps. Other provisioners write this layout too. */
import type { Environment, Resource } from '../../workflows/api/index.ts';
import type { Bundle } from './kinds.ts';

const MAX_LABEL_LENGTH = 63;

export const STORAGE_NAMESPACE = { setting: 'KUBERPAK_NAMESPACE', default: 'kuberpak-system' };

export function readStorageNamespace(env: Environment): string {
  return env.namespace(STORAGE_NAMESPACE.setting) ?? STORAGE_NAMESPACE.default;
}

export function indexName(bundle: string): string {
  return `bundle-metadata-${bundle}`;
}

export function bundleNameProblem(name: string): string | undefined {
  if (name.length <= MAX_LABEL_LENGTH) return undefined;
  return `the Bundle's name has ${name.length} characters, and the label on its ConfigMaps holds at most ${MAX_LABEL_LENGTH}`;
}

/** Whether these are exactly the ConfigMaps that the Bundle's status names. */
export function isComplete({ metadata, status }: Bundle, maps: readonly Resource[]): boolean {
  const objects = status?.info?.objects ?? [];
  const wanted = new Set([indexName(metadata.name), ...objects.map(({ configMapRef }) => configMapRef.name)]);
  return objects.length > 0 && maps.length === wanted.size && maps.every((map) => wanted.has(map.metadata.name));
}
