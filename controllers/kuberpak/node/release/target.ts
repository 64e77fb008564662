/** What an instance installs from a Bundle, and where. */
import { chartMetadata } from '../../../../activities/helm/chart.ts';
import type { Manifest } from '../../../../activities/helm/manifest.ts';
import { PreconditionError } from '../../../../activities/release/failure.ts';
import type { TargetSource } from '../../../../activities/release/target.ts';
import { INSTALL_NAMESPACE, type BundleInstance } from '../../kinds.ts';
import { CSV_VERSION, isCsv } from '../csv.ts';
import type { Source } from './source.ts';

const SUGGESTED_NAMESPACE = 'operatorframework.io/suggested-namespace';

export function targetSourceOf(instance: BundleInstance, source: Source): TargetSource {
  const namespace = namespaceFor(instance, source);
  const forOlm = (csv: Manifest) => ({ ...csv, apiVersion: CSV_VERSION, metadata: { ...csv.metadata, namespace } });
  return {
    title: `Bundle ${source.name}`,
    namespace,
    createsNamespace: true,
    chart: chartMetadata(source.name, source.version),
    sources: source.manifests.map((manifest) => (isCsv(manifest) ? forOlm(manifest) : manifest)),
  };
}

function namespaceFor({ metadata }: BundleInstance, source: Source): string {
  const namespace =
    metadata.annotations?.[INSTALL_NAMESPACE] ||
    source.manifests.find(isCsv)?.metadata.annotations?.[SUGGESTED_NAMESPACE] ||
    (source.package && `${source.package}-system`);
  if (namespace && /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/.test(namespace)) return namespace;
  const why = namespace ? `${JSON.stringify(namespace)} cannot be a namespace's name` : 'the Bundle names no package';
  throw new PreconditionError(`${why}; set the annotation ${INSTALL_NAMESPACE} to a valid one`, 'person');
}
