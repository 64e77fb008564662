import { randomUUID } from 'node:crypto';
import { CloudSimulator, type CloudError } from './cloud.ts';

export interface Operation<Change> {
  id: string;
  change: Change;
  endsAt: number;
  done: boolean;
  error?: CloudError;
}

/** A cloud whose writes are long-running operations. It uses no timers, so operations continue from a saved state. */
export abstract class AsyncCloudSimulator<Action extends string, Change> extends CloudSimulator<Action> {
  /** Milliseconds that an operation takes, from when it is started. */
  operationDuration = 0;
  abstract readonly state: { operations: Record<string, Operation<Change>> };
  readonly #failures: { action: Action; error: CloudError }[] = [];

  protected abstract onOperationDone(operation: Operation<Change>): void;

  /** Makes the next operation that this action starts end with the error, after it has been accepted. */
  failOperation(action: Action, error: CloudError): void {
    this.#failures.push({ action, error });
  }

  /** Ends all running operations now. */
  finishOperations(): void {
    this.finishDueOperations(Infinity);
  }

  protected get running(): Operation<Change>[] {
    return Object.values(this.state.operations).filter((operation) => !operation.done);
  }

  protected start(action: Action, change: Change): Operation<Change> {
    const index = this.#failures.findIndex((failure) => failure.action === action);
    const [failure] = index < 0 ? [] : this.#failures.splice(index, 1);
    const id = randomUUID();
    const endsAt = Date.now() + this.operationDuration;
    this.state.operations[id] = { id, change, endsAt, done: false, ...(failure && { error: failure.error }) };
    return this.state.operations[id];
  }

  protected finishDueOperations(now = Date.now()): void {
    for (const operation of this.running.filter(({ endsAt }) => endsAt <= now)) {
      operation.done = true;
      this.onOperationDone(operation);
    }
  }
}
