/** The records of the steps that must not repeat. Each object keeps its own, by key, in `status.once`. */
import type { z } from 'zod';
import type { Zod } from './kind.ts';

export type OnceRecord = z.infer<ReturnType<typeof onceRecordSchema>>;

export function onceRecordSchema(z: Zod) {
  return z.object({
    state: z
      .enum(['Started', 'Unknown', 'Done'])
      .describe('Started is recorded before the step writes. Unknown means that the write may or may not have landed.'),
    attempt: z.string().describe('Identifies the pass that started the step.'),
    call: z.string().optional().describe('The label of the last write that the step started.'),
    endsBy: z.string().optional().describe('The time until which that write may still be running, in RFC 3339 format.'),
    error: z.string().optional().describe('Why the outcome is unknown.'),
    result: z.string().optional().describe('What the step returned, as JSON. Absent if it returned nothing.'),
  });
}
