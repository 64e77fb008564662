import { isKind, type Manifest } from '../../../activities/helm/manifest.ts';

export function isCsv(manifest: Manifest): boolean {
  return isKind(manifest, 'operators.coreos.com', 'ClusterServiceVersion');
}
