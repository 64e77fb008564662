/** Generates a bundle's Deployments. */
import type { Manifest } from '../../../../activities/helm/manifest.ts';
import type { Bundle } from './bundle.ts';
import { withCertificate } from './certificates.ts';
import type { Placement } from './install-modes.ts';
import { webhooksOf } from './webhooks.ts';

export function deployments(bundle: Bundle, { namespace, watchNamespace = '' }: Placement): Manifest[] {
  return bundle.deployments.map(({ name = '', label, spec = {} }) => {
    const { metadata, spec: pod = {} } = spec.template ?? {};
    const annotations = {
      ...bundle.annotations,
      ...metadata?.annotations,
      'olm.targetNamespaces': watchNamespace,
      'olm.operatorNamespace': namespace,
    };
    const servesWebhooks = webhooksOf(bundle, name).length > 0;
    const template = {
      metadata: { ...metadata, annotations },
      spec: servesWebhooks ? withCertificate(pod, name) : pod,
    };
    return {
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata: { name, namespace, labels: label },
      spec: { ...spec, template, revisionHistoryLimit: 1 },
    };
  });
}
