/** What upstream's operator-controller leaves in a cluster, for the tests of taking over from it. */
import { gzipSync } from 'node:zlib';
import { Secret } from '../../resources/kinds/index.ts';
import { SUSPEND } from '../../resources/object.ts';
import { crdFor, kindOf } from './bundles.ts';

export const OLM_NAMESPACE = 'olmv1-system';
export const FINALIZERS = ['unpack', 'contentmanager'].map(
  (cache) => `olm.operatorframework.io/cleanup-${cache}-cache`,
);

export const Certificate = kindOf('cert-manager.io', 'Certificate', 'certificates');
export const Issuer = kindOf('cert-manager.io', 'Issuer', 'issuers');
/** These stand in for cert-manager, which a bundle with webhooks needs. */
export const CERT_MANAGER_CRDS = [Certificate, Issuer].map(crdFor);

/**
 * Creates the extension, lets `populate` create what upstream had made for it, and only then lets Steward see it.
 * `populate` gets the stored extension, whose uid the owner references need.
 */
export async function handOver(extensions, draft, populate) {
  const metadata = { ...draft.metadata, finalizers: FINALIZERS, annotations: { [SUSPEND]: 'upstream has it' } };
  const extension = await extensions.createExtension({ ...draft, metadata });
  const populated = await populate(await extension.get());
  await extension.annotate({ [SUSPEND]: null });
  return { extension, populated };
}

/** Stores Helm's JSON of a revision as upstream does, split into this many chunks. */
export async function storeRevision(world, extension, release, chunks = 1) {
  const { name, version, info } = release;
  const key = `sh.helm.release.v1.${name}.v${version}`;
  const gzip = gzipSync(JSON.stringify(release));
  const size = Math.ceil(gzip.length / chunks);
  const chunkAt = (index) => gzip.subarray(index * size, (index + 1) * size).toString('base64');
  // Upstream's names end in a hash, so sorting them does not give their order.
  const extraChunks = Array.from({ length: chunks - 1 }, (_, index) => `${key}-${chunks - index}`);
  const labels = { owner: 'operator-controller', key };

  const index = await world.api.create(Secret, {
    metadata: {
      namespace: OLM_NAMESPACE,
      name: key,
      labels: {
        ...labels,
        type: 'index',
        name,
        version: `${version}`,
        status: info.status,
        createdAt: '1',
        modifiedAt: '1',
      },
      ownerReferences: [referenceTo(extension)],
    },
    type: 'operatorframework.io/index.v1',
    data: { chunk: chunkAt(0), extraChunks: btoa(JSON.stringify(extraChunks)) },
  });
  for (const [position, chunkName] of extraChunks.entries()) {
    await world.api.create(Secret, {
      metadata: {
        namespace: OLM_NAMESPACE,
        name: chunkName,
        labels: { ...labels, type: 'chunk' },
        ownerReferences: [referenceTo(index)],
      },
      type: 'operatorframework.io/chunk.v1',
      immutable: true,
      data: { chunk: chunkAt(position + 1) },
    });
  }
}

export function referenceTo({ apiVersion, kind, metadata: { name, uid } }) {
  return { apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true };
}

/** The names of upstream's Secrets for this release. */
export async function upstreamSecrets(world, name) {
  const secrets = await world.api.list(Secret, { namespace: OLM_NAMESPACE, metadataOnly: true });
  return secrets.map(({ metadata }) => metadata.name).filter((one) => one.startsWith(`sh.helm.release.v1.${name}.v`));
}
