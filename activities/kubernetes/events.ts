import { truncate, type Event } from '../../resources/event.ts';
import { hash } from '../../resources/json.ts';
import type { KubernetesClient } from './client.ts';
import { CoreEvent } from './kinds.ts';

/** Creates an Event or increments its count. Its name is a hash of its content, so all replicas find the same one. */
export async function recordEvent(api: KubernetesClient, event: Event, signal: AbortSignal): Promise<void> {
  const { about, type, reason, component = 'steward', annotations } = event;
  const message = truncate(event.message);
  // The Event may be about an object that could not be created because its name is invalid.
  const stem =
    about.name
      .slice(0, 200)
      .toLowerCase()
      .match(/[a-z0-9]+/g)
      ?.join('-') ?? 'event';
  const ref = { namespace: about.namespace ?? 'default', name: `${stem}.${hash([about, type, reason, message])}` };
  const now = new Date().toISOString();

  const existing = await api.get(CoreEvent, ref, signal);
  if (existing) {
    const patch = { metadata: { annotations }, count: Number(existing.count) + 1, lastTimestamp: now };
    await api.patch(CoreEvent, ref, patch, { signal });
    return;
  }
  const draft = {
    metadata: { ...ref, annotations },
    involvedObject: about,
    type,
    reason,
    message,
    source: { component },
    reportingComponent: component,
    count: 1,
    firstTimestamp: now,
    lastTimestamp: now,
  };
  await api.create(CoreEvent, draft, signal);
}
