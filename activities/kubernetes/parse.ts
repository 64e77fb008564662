import { hash } from 'node:crypto';
import { z } from 'zod';
import { VERDICTS } from '../../resources/change-policy/annotations.ts';
import { conditionsSchema } from '../../resources/conditions.ts';
import { holdsOnlyMarks } from '../../resources/health.ts';
import { deepEqual, isRecord } from '../../resources/json.ts';
import { apiVersionOf, type Kind } from '../../resources/kind.ts';
import { APPROVE, CLEANUP_OWED, isDeleting, REQUESTED_AT, SUSPEND } from '../../resources/object.ts';
import type { ParsedObject, Resource } from '../../resources/object.ts';
import type { RawObject } from './client.ts';
import { salvage } from './salvage.ts';

const ALWAYS_READ = [SUSPEND, REQUESTED_AT, CLEANUP_OWED, APPROVE, VERDICTS, 'traceparent', 'tracestate'];

const wellFormedConditions = conditionsSchema(z).optional();
const schemas = new WeakMap<Kind, z.ZodType>();

/** Cuts an object down to the fields that its kind declares, and validates it. No other field may reach a workflow. */
export function parseObject<Body>(kind: Kind<Body>, raw: RawObject): ParsedObject<Body> {
  const { name, namespace, uid, resourceVersion, generation, finalizers, ownerReferences } = raw.metadata;
  const { creationTimestamp, deletionTimestamp } = raw.metadata;
  const object: Resource = {
    // The items of a list of a built-in kind lack these two.
    apiVersion: raw.apiVersion || apiVersionOf(kind),
    kind: kind.kind,
    metadata: {
      name,
      namespace,
      uid,
      resourceVersion,
      generation,
      creationTimestamp,
      deletionTimestamp,
      finalizers,
      ownerReferences,
      labels: pick(raw.metadata.labels, kind.labels ?? []),
      annotations: pick(raw.metadata.annotations, [...ALWAYS_READ, ...(kind.annotations ?? [])]),
    },
  };

  const schema = schemas.get(kind) ?? kind.schema(z);
  schemas.set(kind, schema);
  const visible = kind.crd?.once ? withoutOnceRecords(raw) : raw;
  const body = parseBody(schema, visible);
  if (body.success) return { object: { ...(body.data as Body), ...object } };

  const problems = body.error.issues
    .slice(0, 3)
    .map(({ path, message }) => `${z.core.toDotPath(path)}: ${plain(message)}`);
  return { object, flaw: problems.join('; '), salvaged: isDeleting(object) ? salvage(schema, visible) : undefined };
}

/** The records reach a pass by another way, so that writing one never makes the pass's reads stale. */
function withoutOnceRecords(raw: RawObject): RawObject {
  const { status, ...rest } = raw;
  if (!isRecord(status) || !('once' in status)) return raw;
  const { once: _, ...others } = status;
  return Object.keys(others).length > 0 ? { ...rest, status: others } : rest;
}

/** A status that only the lifecycle has written counts as absent, unless the kind's schema reads a part of it. */
function parseBody(schema: z.ZodType, raw: RawObject) {
  const body = schema.safeParse(raw);
  if (!holdsOnlyMarks(true, raw.status) || !wellFormedConditions.safeParse(raw.status.conditions).success) return body;
  if (isRecord(body.data) && !deepEqual(body.data.status, {})) return body;
  const { status: _, ...rest } = raw;
  const withoutStatus = schema.safeParse(rest);
  return withoutStatus.success || !body.success ? withoutStatus : body;
}

/** Adds the digest that `writeIfUnchanged` needs, for a pass that may go on to write to the object. */
export function parseWithDigest(kind: Kind, raw: RawObject): ParsedObject {
  const parsed = parseObject(kind, raw);
  // Workers of version 0.1.0 do not read the time of creation, and must come to the same digest.
  const metadata = { ...parsed.object.metadata, resourceVersion: undefined, creationTimestamp: undefined };
  const text = JSON.stringify({ ...parsed, object: { ...parsed.object, metadata } });
  return { ...parsed, digest: hash('sha256', text, 'base64url').slice(0, 16) };
}

function pick(map: Record<string, string> = {}, keys: readonly string[]): Record<string, string> | undefined {
  const entries = Object.entries(map).filter(([key]) => keys.includes(key));
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

function plain(message: string): string {
  return message.replace('Invalid input: ', '').replace('received undefined', 'but it is missing');
}
