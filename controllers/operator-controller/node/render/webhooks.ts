/** Generates what leads the API server to a bundle's webhooks: Services, configurations, and the CRDs' conversions. */
import type { Manifest } from '../../../../activities/helm/manifest.ts';
import type { Bundle } from './bundle.ts';
import { caInjection, issuerAndCertificate } from './certificates.ts';
import { isConversion, type Webhook } from './csv.ts';
import type { Placement } from './install-modes.ts';
import { servingNames } from './names.ts';

const DEFAULT_PORT = 443;
const MUTATING = 'MutatingAdmissionWebhook';
const CONFIGURATION_KINDS = new Map([
  ['ValidatingAdmissionWebhook', 'ValidatingWebhookConfiguration'],
  [MUTATING, 'MutatingWebhookConfiguration'],
]);

export function webhooksOf({ webhooks }: Bundle, deployment: string): Webhook[] {
  return webhooks.filter(({ deploymentName }) => deploymentName === deployment);
}

/** Returns a Service, an Issuer and a Certificate for each Deployment that serves webhooks. */
export function servingObjects(bundle: Bundle, { namespace }: Placement): Manifest[] {
  return bundle.deployments.flatMap(({ name = '', spec }) => {
    const webhooks = webhooksOf(bundle, name);
    if (webhooks.length === 0) return [];
    const service = {
      apiVersion: 'v1',
      kind: 'Service',
      metadata: { name: servingNames(name).service, namespace },
      spec: { ports: portsOf(webhooks), selector: spec?.selector?.matchLabels },
    };
    return [service, ...issuerAndCertificate(name, namespace)];
  });
}

function portsOf(webhooks: readonly Webhook[]): object[] {
  const ports = webhooks.map(({ containerPort = 0, targetPort }) => {
    const port = containerPort > 0 ? containerPort : DEFAULT_PORT;
    return { name: String(port), port, targetPort: targetPort ?? port };
  });
  const distinct = new Map(ports.map((port) => [JSON.stringify(port), port]));
  const numberOf = (target: number | string) => Number(target) || 0;
  return [...distinct.values()].toSorted((a, b) => a.port - b.port || numberOf(a.targetPort) - numberOf(b.targetPort));
}

export function webhookConfigurations({ webhooks }: Bundle, { namespace, watchNamespace }: Placement): Manifest[] {
  const namespaceSelector = watchNamespace && {
    matchExpressions: [{ key: 'kubernetes.io/metadata.name', operator: 'In', values: [watchNamespace] }],
  };
  return webhooks.flatMap((webhook) => {
    const { type = '', generateName: name = '' } = webhook;
    const kind = CONFIGURATION_KINDS.get(type);
    if (!kind) return [];
    const entry = {
      name,
      clientConfig: clientConfigOf(webhook, namespace, webhook.webhookPath),
      rules: webhook.rules,
      failurePolicy: webhook.failurePolicy,
      matchPolicy: webhook.matchPolicy,
      namespaceSelector,
      objectSelector: webhook.objectSelector,
      sideEffects: webhook.sideEffects,
      timeoutSeconds: webhook.timeoutSeconds,
      admissionReviewVersions: webhook.admissionReviewVersions,
      reinvocationPolicy: type === MUTATING ? webhook.reinvocationPolicy : undefined,
    };
    const metadata = { name, annotations: caInjection(webhook.deploymentName, namespace) };
    return { apiVersion: 'admissionregistration.k8s.io/v1', kind, metadata, webhooks: [entry] };
  });
}

export function crdsWithConversions({ crds, webhooks }: Bundle, { namespace }: Placement): Manifest[] {
  return crds.map((crd) => {
    const webhook = webhooks.find((one) => isConversion(one) && one.conversionCRDs?.includes(crd.metadata.name));
    if (!webhook) return crd;
    const annotations = { ...crd.metadata.annotations, ...caInjection(webhook.deploymentName, namespace) };
    const conversion = {
      strategy: 'Webhook',
      webhook: {
        clientConfig: clientConfigOf(webhook, namespace, webhook.webhookPath ?? '/'),
        conversionReviewVersions: webhook.admissionReviewVersions,
      },
    };
    return { ...crd, metadata: { ...crd.metadata, annotations }, spec: { ...crd.spec, conversion } };
  });
}

/** Without a port, the API server uses the Service's default. It would refuse the 0 that upstream writes. */
function clientConfigOf(
  { deploymentName, containerPort }: Webhook,
  namespace: string,
  path: string | undefined,
): object {
  return { service: { namespace, name: servingNames(deploymentName).service, path, port: containerPort || undefined } };
}
