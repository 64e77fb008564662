import { sleep } from '@temporalio/workflow';
import { MAX_PAYLOAD, sizeOf } from '../../resources/payload.ts';

/**
 * Keeps a workflow task within the size of one gRPC message. The results of local activities are all sent when the
 * task ends, so a pass over a large object has to be spread over several tasks.
 */
export class TaskBudget {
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
  }

  async startNewTask(): Promise<void> {
    await sleep(1, { summary: 'record large results' });
    this.reset();
  }
}
