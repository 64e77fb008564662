import { PHASE_ATTRIBUTE, type Phase } from '../../workflows/lifecycle/protocol.ts';

/** Makes links into the Temporal UI, for one program in one Temporal namespace. */
export class UiLinks {
  readonly #workflows: string;
  readonly #taskQueue: string;

  constructor(uiUrl: string, namespace: string, taskQueue: string) {
    this.#workflows = `${uiUrl}/namespaces/${encodeURIComponent(namespace)}/workflows`;
    this.#taskQueue = taskQueue;
  }

  run(workflowId: string, runId: string): string {
    return `${this.#workflows}/${encodeURIComponent(workflowId)}/${encodeURIComponent(runId)}`;
  }

  /** The list of the resources in a phase. It leaves out finished runs, which keep their last phase. */
  list(phase: Phase): string {
    const filters = { [PHASE_ATTRIBUTE.name]: phase, ExecutionStatus: 'Running', TaskQueue: this.#taskQueue };
    const terms = Object.entries(filters).map(([name, value]) => `${name}=${JSON.stringify(value)}`);
    return `${this.#workflows}?query=${encodeURIComponent(terms.join(' AND '))}`;
  }
}
