import { sleep } from '@temporalio/workflow';
import { MAX_PAYLOAD, sizeOf } from '../../resources/payload.ts';

/**
 * Tracks the local activities of the current workflow task, whose results are all sent when the task ends. They must
 * fit into one gRPC message, so a pass over a large object has to be spread over several tasks.
 */
export class TaskBudget {
  /** Whether a local activity of this task may have written something. */
  hasWritten = false;
  #spent = 0;

  /** Whether another payload of the largest size might not fit. */
  get exhausted(): boolean {
    return this.#spent > MAX_PAYLOAD;
  }

  spend(payload: unknown): void {
    this.#spent += sizeOf(payload);
  }

  /** Call this when the workflow is about to wait for something other than a local activity. */
  reset(): void {
    this.#spent = 0;
    this.hasWritten = false;
  }

  async startNewTask(summary = 'record large results'): Promise<void> {
    await sleep(1, { summary });
    this.reset();
  }
}
