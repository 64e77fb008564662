/** Reads all of a Bundle's objects from its ConfigMaps, or throws. Helm would delete whatever a partial set lacks. */
import { hash } from 'node:crypto';
import { gunzipSync } from 'node:zlib';
import { manifestsIn } from '../../../../activities/helm/documents.ts';
import type { Manifest } from '../../../../activities/helm/manifest.ts';
import { MAX_BUNDLE_BYTES, MAX_OBJECT_BYTES } from '../../../../activities/registry/operator-bundle.ts';
import { PreconditionError } from '../../../../activities/release/failure.ts';
import { codeOf, displayName, messageOf, type KubernetesClient, type Resource } from '../../../../index.ts';
import { decodeFile } from '../../../../lib/documents/decode.ts';
import { BUNDLE_LABEL, ConfigMap, hasOurProvisioner, type Bundle } from '../../kinds.ts';
import { indexName } from '../../storage.ts';

type StoredMap = Resource<{ data?: Record<string, string>; binaryData?: Record<string, string> }>;

export interface Source {
  name: string;
  package: string | undefined;
  version: string;
  manifests: Manifest[];
}

/** The instance does not follow the ConfigMaps, so only a retry notices that they were fixed. */
const unusable = (message: string) => new PreconditionError(message, 'retry', 'BundleLookupFailed');

export async function readSource(api: KubernetesClient, bundle: Bundle, namespace: string, signal: AbortSignal) {
  const { name } = bundle.metadata;
  const all: StoredMap[] = await api.list(ConfigMap, { namespace, labelSelector: `${BUNDLE_LABEL}=${name}` }, signal);
  const maps = all.filter(({ binaryData }) => binaryData?.object !== undefined);
  const index = all.find(({ metadata }) => metadata.name === indexName(name));
  const why = whyIncomplete(bundle, maps, index);
  if (why) throw unusable(`the ConfigMaps of Bundle ${name} in namespace ${namespace} are incomplete: ${why}`);

  const manifests: Manifest[] = [];
  let total = 0;
  for (const map of maps) {
    const yaml = unzip(map);
    total += yaml.length;
    if (total > MAX_BUNDLE_BYTES) throw unusable(`Bundle ${name} has more than ${MAX_BUNDLE_BYTES} bytes of manifests`);
    for (const manifest of await parse(map, yaml)) manifests.push(manifest);
  }
  if (manifests.length === 0) throw unusable(`the ConfigMaps of Bundle ${name} hold only empty lists`);
  const dataValue = (key: string) => all.find(({ data }) => data?.[key])?.data?.[key];
  const version = dataValue('bundle-version') ?? '';
  return { name, package: dataValue('package-name'), version, manifests } satisfies Source;
}

function whyIncomplete(bundle: Bundle, maps: StoredMap[], index: StoredMap | undefined): string | undefined {
  const present = maps.map(({ metadata }) => metadata.name);
  const named = namesIn(index);
  // Another provisioner does not have to write an index. If it does, the index shows what is missing.
  const missing = named?.find((name) => !present.includes(name));
  if (missing) return `${missing} is missing`;
  if (maps.length === 0) return 'none holds an object';
  if (!hasOurProvisioner(bundle)) return undefined;

  if (!index || !named) return `${indexName(bundle.metadata.name)} is missing or unreadable`;
  const stale = [index, ...maps].find(({ data }) => data?.['bundle-image'] !== bundle.status?.digest);
  if (stale) return `${stale.metadata.name} is not from ${bundle.status?.digest}`;
  const surplus = present.find((name) => !named.includes(name));
  return surplus && `${surplus} is not in the index`;
}

function namesIn(index: StoredMap | undefined): string[] | undefined {
  try {
    const names: unknown = JSON.parse(index?.data?.objects ?? '');
    return Array.isArray(names) ? names.map(String) : undefined;
  } catch {
    return undefined;
  }
}

function unzip({ metadata, data, binaryData }: StoredMap): Buffer {
  const invalid = (why: string) => unusable(`${displayName(ConfigMap, metadata)}: ${why}`);
  let yaml: Buffer;
  try {
    yaml = gunzipSync(Buffer.from(binaryData?.object ?? '', 'base64'), { maxOutputLength: MAX_OBJECT_BYTES });
  } catch (error) {
    if (codeOf(error) === 'ERR_BUFFER_TOO_LARGE') throw invalid(`its gzip holds more than ${MAX_OBJECT_BYTES} bytes`);
    throw invalid(`its gzip is corrupt (${messageOf(error)})`);
  }
  const sha256 = data?.['object-sha256'];
  if (sha256 && sha256 !== hash('sha256', yaml)) throw invalid('its object does not match object-sha256');
  return yaml;
}

async function parse({ metadata }: StoredMap, yaml: Buffer): Promise<Manifest[]> {
  const title = displayName(ConfigMap, metadata);
  try {
    const documents = await Array.fromAsync(decodeFile(title, [yaml]));
    if (documents.length > 0) return documents.flatMap(manifestsIn);
  } catch (error) {
    throw unusable(messageOf(error));
  }
  throw unusable(`${title}: it holds no object`);
}
