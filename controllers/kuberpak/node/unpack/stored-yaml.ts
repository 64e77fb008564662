import type { Manifest } from '../../../../activities/helm/manifest.ts';
import { dumpForKubernetes } from '../../../../lib/documents/dump.ts';

/** Returns the YAML that an object's ConfigMap holds. Kubernetes reads it back as the same object. */
export function storedYaml(manifest: Manifest): string {
  return dumpForKubernetes(manifest);
}
