/** What Kubernetes knows of a resource. */
import type { RawObject } from '../../../activities/kubernetes/client.ts';
import { CoreEvent } from '../../../activities/kubernetes/kinds.ts';
import { messageOf } from '../../../resources/errors.ts';
import { isRecord } from '../../../resources/json.ts';
import { SUSPEND } from '../../../resources/object.ts';
import type { Target } from '../../client/names.ts';
import { note } from '../../client/output.ts';
import type { Session } from '../../client/session.ts';
import { findObject } from '../../client/targets.ts';

export type ObjectFacts = NonNullable<Awaited<ReturnType<typeof readObject>>>;

const MAX_EVENTS = 10;

export async function readObject(session: Session, target: Target) {
  const object = await findObject(session, target);
  if (!object) return undefined;
  const { uid, generation, deletionTimestamp, finalizers = [], annotations } = object.metadata;
  const conditions = isRecord(object.status) && Array.isArray(object.status.conditions) ? object.status.conditions : [];
  const events = await readEvents(session, object).catch((error: unknown) => {
    note(`Events are left out: ${messageOf(error)}`);
    return [];
  });
  return {
    uid,
    generation,
    deletionTimestamp,
    finalizers,
    suspended: annotations?.[SUSPEND],
    conditions: conditions.filter(isRecord).map((one) => pick(one, ['type', 'status', 'reason', 'message'])),
    events,
  };
}

/** The latest, oldest first. */
async function readEvents(session: Session, { metadata: { uid, namespace = 'default' } }: RawObject) {
  const selection = { namespace, fieldSelector: `involvedObject.uid=${uid}` };
  const items = await session.askCluster((api, signal) => api.list(CoreEvent, selection, signal));
  return items
    .map((event) => ({
      ...pick(event, ['type', 'reason', 'message']),
      count: Number(event.count ?? 1),
      lastSeen: textOf(event.lastTimestamp ?? event.eventTime),
    }))
    .sort((a, b) => a.lastSeen.localeCompare(b.lastSeen))
    .slice(-MAX_EVENTS);
}

function pick<Key extends string>(from: Record<string, unknown>, keys: readonly Key[]): Record<Key, string> {
  return Object.fromEntries(keys.map((key) => [key, textOf(from[key])])) as Record<Key, string>;
}

function textOf(value: unknown): string {
  return typeof value === 'string' ? value : '';
}
