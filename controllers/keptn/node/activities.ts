import { request } from 'undici';
import { parseObject, type Call, type KubernetesClient } from '../../../index.ts';
import { KeptnConfig } from '../kinds.ts';
import type { CloudEvent } from '../version.ts';
import { traceContext } from './trace-context.ts';

export type KeptnActivities = ReturnType<typeof createKeptnActivities>;

/** Only a KeptnConfig in Keptn's own `namespace` counts. Otherwise any tenant could redirect all events. */
export function createKeptnActivities(api: KubernetesClient, namespace: string) {
  async function findEndpoint(signal: AbortSignal): Promise<URL | undefined> {
    for (const raw of await api.list(KeptnConfig, { namespace }, signal)) {
      const { object, flaw } = parseObject(KeptnConfig, raw);
      const endpoint = flaw === undefined && object.spec?.cloudEventsEndpoint;
      if (!endpoint) continue;
      const url = URL.parse(endpoint);
      if (url?.protocol === 'http:' || url?.protocol === 'https:') return url;
      throw new Error(`spec.cloudEventsEndpoint of KeptnConfig ${namespace}/${raw.metadata.name} is not an HTTP URL`);
    }
    return undefined;
  }

  return {
    traceContext: async (annotations: Record<string, string>) => traceContext(annotations),

    async sendCloudEvent(event: CloudEvent, { signal }: Call): Promise<void> {
      const url = await findEndpoint(signal);
      if (!url) return;

      const { CloudEvent, HTTP } = await import('cloudevents');
      const message = HTTP.binary(new CloudEvent({ ...event, datacontenttype: 'application/json' }));
      const login = url.username && Buffer.from(decodeURIComponent(`${url.username}:${url.password}`));
      const headers = { ...message.headers, authorization: login ? `Basic ${login.toString('base64')}` : undefined };
      const { statusCode, body } = await request(url, {
        method: 'POST',
        headers,
        body: message.body as string,
        signal,
      });
      await body.dump();
      if (statusCode >= 300) throw new Error(`the CloudEvents endpoint at ${url.host} answered ${statusCode}`);
    },
  };
}
