// This file runs inside a Temporal workflow, so it does all its I/O through `pass`, and imports nothing from Node.
import { converged, defineController, defineKind } from 'kube-steward';
import { ConfigMap, Deployment } from 'kube-steward/kinds';

export const Website = defineKind({
  group: 'example.com',
  versions: ['v1'],
  kind: 'Website',
  plural: 'websites',
  scope: 'Namespaced',
  schema: (z) =>
    z.object({
      spec: z.object({ message: z.string(), replicas: z.int32().min(0).default(1) }),
      status: z.object({ readyReplicas: z.int32() }).optional(),
    }),
  crd: {
    columns: [
      { name: 'Message', jsonPath: '.spec.message' },
      { name: 'Ready replicas', jsonPath: '.status.readyReplicas', type: 'integer' },
    ],
  },
});

export const website = defineController({
  name: 'website',
  kind: Website,
  conditions: true,
  owns: [ConfigMap, Deployment],

  async reconcile({ metadata: { name }, spec }, pass) {
    await pass.cluster.apply(ConfigMap, { metadata: { name }, data: { 'index.html': escapeHtml(spec.message) } });

    const labels = { 'example.com/website': name };
    const { object: deployment } = await pass.cluster.apply(Deployment, {
      metadata: { name },
      spec: {
        replicas: spec.replicas,
        selector: { matchLabels: labels },
        template: {
          metadata: { labels },
          spec: {
            containers: [
              {
                name: 'web',
                image: 'nginx:1.28',
                volumeMounts: [{ name: 'page', mountPath: '/usr/share/nginx/html' }],
              },
            ],
            volumes: [{ name: 'page', configMap: { name } }],
          },
        },
      },
    });

    // A change of the Deployment starts another pass, which keeps this number up to date.
    return converged({ status: { readyReplicas: deployment.status?.readyReplicas ?? 0 } });
  },
});

function escapeHtml(text: string): string {
  return text.replace(/[&<>]|[^\p{ASCII}]/gu, (character) => `&#${character.codePointAt(0)};`);
}
