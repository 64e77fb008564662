/** The records of the steps that must not repeat. Each object keeps its own, by key, in `status.once`. */
import type { z } from 'zod';
import type { Zod } from './kind.ts';

export type OnceRecord = z.infer<ReturnType<typeof onceRecordSchema>>;

export interface OnceUpdate {
  key: string;
  /** The attempt that the update is about. It never replaces the record of another. */
  attempt: string;
  /** Absent if the attempt had no effect, so that its record is removed. */
  record?: OnceRecord | undefined;
}

/** In bytes of JSON. All the records must fit into the object, which the API server limits to about 1.5 MB. */
export const MAX_RESULT = 4096;

export function onceRecordSchema(z: Zod) {
  return z.object({
    state: z
      .enum(['Started', 'Unknown', 'Done'])
      .describe('Started is recorded before the step writes. Unknown means that the write may or may not have landed.'),
    attempt: z.string().describe('Identifies the pass that started the step.'),
    call: z.string().optional().describe('The label of the last write that the step started.'),
    firstWrite: z.string().optional().describe('The write whose idempotency key the reads of recover get.'),
    endsBy: z.string().optional().describe('The time until which that write may still be running, in RFC 3339 format.'),
    error: z.string().optional().describe('Why the outcome is unknown.'),
    result: z.string().optional().describe('What the step returned, as JSON. Absent if it returned nothing.'),
  });
}
