/** A revision records its bundle in its chart's annotations, which a rollback keeps and `helm get metadata` shows. */
import { chartMetadata, type ChartMetadata } from '../../../../activities/helm/chart.ts';
import type { Installation } from '../../bundle.ts';
import { WATCH_NAMESPACE } from '../../kinds.ts';

/** OLM has the same keys in the labels of its releases. */
const KEYS = {
  name: 'olm.operatorframework.io/bundle-name',
  version: 'olm.operatorframework.io/bundle-version',
  image: 'olm.operatorframework.io/bundle-reference',
};

export function chartFor(packageName: string, { name, version, image, watchNamespace }: Installation): ChartMetadata {
  const annotations = { [KEYS.name]: name, [KEYS.version]: version, [KEYS.image]: image };
  if (watchNamespace) annotations[WATCH_NAMESPACE] = watchNamespace;
  return { ...chartMetadata(packageName, version), annotations };
}

/** Returns undefined if the record names no bundle, as after a `helm upgrade` with some other chart. */
export function installationIn(record: Record<string, string> | undefined): Installation | undefined {
  const { [KEYS.name]: name, [KEYS.version]: version, [KEYS.image]: image, [WATCH_NAMESPACE]: watched } = record ?? {};
  return name && version && image ? { name, version, image, watchNamespace: watched || undefined } : undefined;
}
