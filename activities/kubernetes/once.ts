/**
 * Reads and writes the records of the steps that must not repeat.
 *
 * Guarantees: an update never replaces a result, or the record of another attempt. A record that cannot be read counts
 * as an unknown outcome. If an update returns, the API server has stored it.
 * Assumes: only Steward and its `resolve` command write `status.once`.
 */
import { z } from 'zod';
import { BlockedError, StaleError } from '../../resources/errors.ts';
import { deepEqual, isRecord } from '../../resources/json.ts';
import { kindId, type Kind } from '../../resources/kind.ts';
import { displayName, type Ref } from '../../resources/object.ts';
import { onceRecordSchema, type OnceRecord, type OnceUpdate } from '../../resources/once.ts';
import { hasStatus, isNotFound } from './api-error.ts';
import type { KubernetesClient, RawObject } from './client.ts';
import { retryOnConflict } from './guarded-write.ts';
import { parseWithDigest } from './parse.ts';

export interface RecordUpdate extends OnceUpdate {
  ref: Ref;
  uid: string;
  /** If set, the update is refused unless the object is still as the pass read it. */
  digest?: string | undefined;
}

const recordSchema = onceRecordSchema(z).refine(({ result }) => result === undefined || isJson(result));
const NO_FIELDS = Object.fromEntries(Object.keys(recordSchema.shape).map((field) => [field, null]));

export function recordsOn({ status }: RawObject): [key: string, record: OnceRecord][] {
  const records = isRecord(status) && isRecord(status.once) ? status.once : {};
  const unreadable: OnceRecord = { state: 'Unknown', attempt: '', error: 'its record in status.once is malformed' };
  return Object.entries(records).map(([key, record]) => [key, recordSchema.safeParse(record).data ?? unreadable]);
}

/** Returns the record as it is stored. A `StaleError` means that the update can never be made. */
export function updateRecord(
  api: KubernetesClient,
  kind: Kind,
  { ref, uid, digest, key, attempt, record }: RecordUpdate,
  signal: AbortSignal,
): Promise<OnceRecord | undefined> {
  const recordOn = (object: RawObject) => new Map(recordsOn(object)).get(key);
  const stale = (why: string) => new StaleError(`${displayName(kind, ref)} ${why}`);

  return retryOnConflict(async () => {
    const object = await api.get(kind, ref, signal);
    if (object?.metadata.uid !== uid) throw stale('is gone');
    if (digest && parseWithDigest(kind, object).digest !== digest) throw stale(`changed before "${key}" had started`);
    const current = recordOn(object);
    if (deepEqual(current, record)) return current;
    if (current && (current.attempt !== attempt || current.state === 'Done'))
      throw stale(`has a newer record of "${key}"`);

    const metadata = { uid, resourceVersion: object.metadata.resourceVersion };
    const status = { once: { [key]: record ? { ...NO_FIELDS, ...record } : null } };
    const stored = await api
      .patch(kind, ref, { metadata, status }, { subresource: 'status', signal })
      .catch(async (error: unknown) => {
        // The API server gives the same answer for an object that is gone, and for a subresource that the kind lacks.
        if (isNotFound(error, ref.name) && (await api.get(kind, ref, signal))) return object;
        throw error;
      });
    if (deepEqual(recordOn(stored), record)) return record;
    throw new BlockedError(
      'CrdOutdated',
      `the CRD ${kindId(kind)} has no status.once; apply the one that "crds" prints`,
    );
  }).catch((error: unknown) => {
    throw hasStatus(error, 409) ? new Error('the object keeps changing', { cause: error }) : error;
  });
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
