/** Has cert-manager issue a certificate to a Deployment that serves webhooks, and tell the API server to trust it. */
import type { Manifest } from '../../../../activities/helm/manifest.ts';
import type { PodSpec } from './csv.ts';
import { servingNames } from './names.ts';

/** Operators look for their certificate in one of these two places. */
const VOLUMES = [
  { name: 'webhook-cert', mountPath: '/tmp/k8s-webhook-server/serving-certs', file: 'tls' },
  { name: 'apiservice-cert', mountPath: '/apiserver.local.config/certificates', file: 'apiserver' },
];

export function issuerAndCertificate(deployment: string, namespace: string): Manifest[] {
  const { service, certificate, issuer } = servingNames(deployment);
  const apiVersion = 'cert-manager.io/v1';
  const host = `${service}.${namespace}`;
  const spec = {
    secretName: certificate,
    commonName: host,
    dnsNames: [host, `${host}.svc`, `${host}.svc.cluster.local`],
    usages: ['server auth'],
    issuerRef: { name: issuer },
    duration: '17520h0m0s',
    renewBefore: '24h0m0s',
  };
  return [
    { apiVersion, kind: 'Issuer', metadata: { name: issuer, namespace }, spec: { selfSigned: {} } },
    { apiVersion, kind: 'Certificate', metadata: { name: certificate, namespace }, spec },
  ];
}

/** Returns the annotation that makes cert-manager fill in an object's `caBundle`. */
export function caInjection(deployment: string | undefined, namespace: string): Record<string, string> {
  return { 'cert-manager.io/inject-ca-from': `${namespace}/${servingNames(deployment).certificate}` };
}

/** Replaces whatever the pod has at the certificate's paths, or under the names of its volumes. */
export function withCertificate(pod: PodSpec, deployment: string): PodSpec {
  const { volumes = [], containers = [], initContainers } = pod;
  const secretName = servingNames(deployment).certificate;
  const ownNames = new Set<string | undefined>(VOLUMES.map(({ name }) => name));
  const displaced = containers
    .flatMap(({ volumeMounts = [] }) => volumeMounts)
    .filter((mount) => VOLUMES.some(({ mountPath }) => mountPath === mount.mountPath));
  const removed = ownNames.union(new Set(displaced.map(({ name }) => name)));
  const isKept = ({ name }: { name?: string }) => !removed.has(name);

  const ownMounts = VOLUMES.map(({ name, mountPath }) => ({ name, mountPath }));
  const ownVolumes = VOLUMES.map(({ name, file }) => {
    const items = ['crt', 'key'].map((ending) => ({ key: `tls.${ending}`, path: `${file}.${ending}` }));
    return { name, secret: { secretName, items } };
  });
  return {
    ...pod,
    volumes: [...volumes.filter(isKept), ...ownVolumes],
    containers: containers.map((container) => ({
      ...container,
      volumeMounts: [...(container.volumeMounts ?? []).filter(isKept), ...ownMounts],
    })),
    // The API server would refuse a mount whose volume is gone.
    initContainers: initContainers?.map((container) => ({
      ...container,
      volumeMounts: container.volumeMounts?.filter((mount) => isKept(mount) || ownNames.has(mount.name)),
    })),
  };
}
