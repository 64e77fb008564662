/**
 * `pass.approval`. An approval's ID is derived from the object and from what the person is shown, and the person grants
 * it by putting that ID into an annotation. Temporal holds nothing that the next pass would not derive again.
 *
 * Guarantees: an ID is valid for one object, one generation of its spec, one key and one message.
 * Assumes: the message is the same in each pass, as long as the change that it describes is.
 */
import { truncate } from '../../resources/event.ts';
import { hash } from '../../resources/json.ts';
import { APPROVE, type Resource } from '../../resources/object.ts';
import { assertUsable, commandFor, type DurableContext } from './durable-context.ts';
import { annotationFor } from './protocol.ts';

const MAX_MESSAGE = 4096;
/** This much of it fits into the resource's own message. The `approve` command shows all of it. */
const MAX_SHOWN = 500;

export class Approvals {
  readonly #context: DurableContext;
  readonly #granted = new Set<string>();

  constructor(context: DurableContext) {
    this.#context = context;
  }

  async require(key: string, message: string): Promise<void> {
    const { readSet, memory, halt, steps } = this.#context;
    assertUsable(this.#context, 'approval', key);
    if (typeof message !== 'string' || message === '' || message.length > MAX_MESSAGE) {
      throw new TypeError(`the message of pass.approval("${key}") must be text of 1 to ${MAX_MESSAGE} characters`);
    }
    const { generation, annotations } = readSet.own.object.metadata;
    const id = approvalId(readSet.own.object, key, message);
    if (annotations?.[APPROVE]?.split(',').some((given) => given.trim() === id)) return void this.#granted.add(id);

    const approval = { id, key, message, generation, granted: [...this.#granted] };
    memory.update({ approval });
    const shown = truncate(message, MAX_SHOWN);
    // The ID is offered only together with all that it approves.
    const alternative = shown === message ? `, or set the annotation ${APPROVE}=${annotationFor(approval)}` : '';
    const how = `To give it, run "${commandFor(this.#context, 'approve')}"${alternative}`;
    const outcome = { reason: 'AwaitingApproval', message: `"${key}" needs approval: ${shown}. ${how}` };
    // A plan goes on, to show what the approval would allow.
    if (steps.dryRun?.runsPreviews) return steps.dryRun.goPast(`wait for the approval "${key}": ${message}`, outcome);
    throw halt.with(outcome);
  }
}

/** The generation is not hashed, because the hash is not cryptographic, and no edit may be able to keep the ID. */
function approvalId(object: Resource<{ status?: unknown }>, key: string, message: string): string {
  const { metadata, apiVersion: _, status: __, ...desired } = object;
  return `${metadata.generation ?? 0}-${hash([metadata.uid, desired, key, message])}`;
}
