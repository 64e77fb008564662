/** Reads a resource as its policies see it, and writes its two annotations. */
import { z } from 'zod';
import { tryParseJson } from '../../lib/json.ts';
import { RECORD, recordSchema, VERDICTS, verdictsSchema } from '../../resources/change-policy/annotations.ts';
import type { MemberNotes } from '../../resources/change-policy/annotations.ts';
import { deepEqual } from '../../resources/json.ts';
import type { Kind } from '../../resources/kind.ts';
import { keyOf, suspensionOf, type Ref, type Resource } from '../../resources/object.ts';
import type { KubernetesClient } from '../kubernetes/client.ts';
import type { Selectable } from './selector.ts';

const schemas = { record: recordSchema(z), verdicts: verdictsSchema(z) };

export interface Member extends MemberNotes, Selectable, Ref {
  key: string;
  uid: string;
  resourceVersion: string;
  suspended: boolean;
}

/** An annotation that cannot be read counts as absent, so the member has to ask again. */
export function notesOn({ metadata: { uid, annotations = {} } }: Resource): MemberNotes | undefined {
  const [recordText, verdictsText] = [annotations[RECORD], annotations[VERDICTS]];
  if (recordText === undefined && verdictsText === undefined) return undefined;
  const record = schemas.record.safeParse(tryParseJson(recordText ?? '')).data;
  const verdicts = schemas.verdicts.safeParse(tryParseJson(verdictsText ?? '')).data ?? {};
  return { record: record?.uid === uid ? record : undefined, verdicts };
}

/** @param object Must have all its labels and annotations, as the API server returns it. */
export function memberOf(object: Resource): Member {
  const { namespace, name, uid, resourceVersion, labels } = object.metadata;
  const [key, suspended] = [keyOf(object.metadata), suspensionOf(object.metadata) !== undefined];
  return { key, namespace, name, uid, resourceVersion, labels, suspended, verdicts: {}, ...notesOn(object) };
}

/** Writes the annotations that differ. The API server answers with a 409 unless the object is still as in `member`. */
export async function writeNotes(
  api: KubernetesClient,
  kind: Kind,
  member: Member,
  { record, verdicts }: MemberNotes,
  signal: AbortSignal,
): Promise<void> {
  const annotations: Record<string, string | null> = {};
  if (!deepEqual(record, member.record)) annotations[RECORD] = record ? JSON.stringify(record) : null;
  if (!deepEqual(verdicts, member.verdicts))
    annotations[VERDICTS] = Object.keys(verdicts).length > 0 ? JSON.stringify(verdicts) : null;
  if (Object.keys(annotations).length === 0) return;

  const metadata = { uid: member.uid, resourceVersion: member.resourceVersion, annotations };
  await api.patch(kind, member, { metadata }, { signal });
}
