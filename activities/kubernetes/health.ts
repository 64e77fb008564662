/**
 * Reads and writes the marks that show an object's health.
 *
 * Guarantees: nothing else on the object changes. The marks are compared with the live object, which may be malformed.
 * Assumes: the lifecycle reports again later if a report fails.
 */
import { z } from 'zod';
import { declaresStatusField } from '../../resources/crd.ts';
import { marksFor, NOT_OBSERVED, splitConditions, STATUS } from '../../resources/health.ts';
import type { Health, HealthMarks, HealthStyle } from '../../resources/health.ts';
import { deepEqual, isRecord } from '../../resources/json.ts';
import { kindId, type Kind } from '../../resources/kind.ts';
import { isDeleting, suspensionOf, type Ref } from '../../resources/object.ts';
import { hasStatus, isNotFound } from './api-error.ts';
import type { KubernetesClient, RawObject } from './client.ts';
import { retryOnConflict } from './guarded-write.ts';

export interface HealthReport {
  ref: Ref;
  uid: string;
  style: HealthStyle;
  health: Health;
  /** The generation that the report is about. Default: the object's current one. */
  generation?: number | undefined;
}

/** The health that an object showed when it was read. */
export interface ObjectHealth {
  uid: string;
  style: HealthStyle;
  marks: HealthMarks;
  /** Whether a pass sees `status.conditions`, and so can write that list without dropping anyone else's. */
  readsConditions: boolean;
}

export interface ReportResult {
  /** Why the marks cannot be written until someone changes a permission or the CRD. */
  refusal?: string;
}

const REFUSALS = [400, 403, 422];

const statusOf = ({ status }: RawObject) => (isRecord(status) ? status : {});

export function healthOn(kind: Kind, style: HealthStyle, object: RawObject): ObjectHealth {
  const readsConditions = declaresStatusField(kind, 'conditions', z);
  return { uid: object.metadata.uid, style, marks: marksOn(kind, style, object), readsConditions };
}

export function marksOn(kind: Kind, style: HealthStyle, object: RawObject): HealthMarks {
  if (style === 'annotation') return { conditions: [], annotation: object.metadata.annotations?.[STATUS] };
  const { conditions, observedGeneration } = statusOf(object);
  const marks = { conditions: splitConditions(style, conditions).ours };
  if (typeof observedGeneration !== 'number') return marks;
  if (!declaresStatusField(kind, 'observedGeneration', z)) return { ...marks, observedGeneration };
  return observedGeneration === NOT_OBSERVED ? { ...marks, placeholder: true } : marks;
}

export async function reportHealth(
  api: KubernetesClient,
  kind: Kind,
  report: HealthReport,
  signal: AbortSignal,
): Promise<ReportResult> {
  try {
    return await retryOnConflict(() => writeMarks(api, kind, report, signal));
  } catch (error) {
    if (isNotFound(error, report.ref.name)) {
      // The API server gives the same answer for an object that is gone, and for a subresource that the kind lacks.
      const exists = (await api.get(kind, report.ref, signal))?.metadata.uid === report.uid;
      return exists ? lacks(kind, 'status subresource') : {};
    }
    if (error instanceof Error && REFUSALS.some((status) => hasStatus(error, status)))
      return { refusal: error.message };
    throw error;
  }
}

async function writeMarks(
  api: KubernetesClient,
  kind: Kind,
  { ref, uid, style, health, generation }: HealthReport,
  signal: AbortSignal,
): Promise<ReportResult> {
  const object = await api.get(kind, ref, signal);
  if (object?.metadata.uid !== uid) return {};
  const isSuspended = suspensionOf(object.metadata) !== undefined && !isDeleting(object);
  if (isSuspended && health.phase !== 'Withdrawn') return {};

  const current = marksOn(kind, style, object);
  const pass = { generation: generation ?? object.metadata.generation, now: Date.now() };
  const wanted = marksFor(style, health, current, pass);
  if (deepEqual(current, wanted)) return {};

  const metadata = { uid, resourceVersion: object.metadata.resourceVersion };
  if (style === 'annotation') {
    const annotations = { [STATUS]: wanted.annotation ?? null };
    await api.patch(kind, ref, { metadata: { ...metadata, annotations } }, { signal });
    return {};
  }
  const status = {
    conditions: [...splitConditions(style, statusOf(object).conditions).others, ...wanted.conditions],
    observedGeneration: current.placeholder && !wanted.placeholder ? null : wanted.observedGeneration,
  };
  const stored = await api.patch(kind, ref, { metadata, status }, { subresource: 'status', signal });
  const kept = deepEqual(marksOn(kind, style, stored).conditions, wanted.conditions);
  return kept ? {} : lacks(kind, 'status.conditions with the standard fields');
}

function lacks(kind: Kind, what: string): ReportResult {
  return { refusal: `the CRD ${kindId(kind)} has no ${what}; apply the one that "crds" prints` };
}
