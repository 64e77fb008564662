/** The test kit's handles, with what only our own tests need. */
import * as kit from '../../infra/testing/handles.ts';

/** Steward's writes to an object, from the API server's audit log. */
function writesTo({ world, kind, ref }) {
  const isIt = ({ resource, namespace, name }) =>
    resource === kind.plural && namespace === ref.namespace && name === ref.name;
  return world.writes().filter(({ objectRef }) => isIt(objectRef));
}

export class Handle extends kit.Handle {
  constructor(world, kind, ref) {
    super(world.stack, kind, ref);
    this.world = world;
  }

  writes() {
    return writesTo(this);
  }
}

export class Managed extends kit.Managed {
  constructor(world, controller, kind, ref) {
    super(world.stack, controller, kind, ref);
    this.world = world;
  }

  writes() {
    return writesTo(this);
  }

  describe() {
    return this.workflow((handle) => handle.describe());
  }

  async history(runId) {
    return (await this.workflow((handle) => handle.fetchHistory(), runId)).events;
  }

  /** The notice in the current run's input, which the Temporal UI shows on its first screen. */
  async notice() {
    const [{ workflowExecutionStartedEventAttributes: started }] = await this.history();
    return JSON.parse(Buffer.from(started.input.payloads[0].data)).notice;
  }

  /** The events of this run and of the runs that it continues, oldest first. */
  async wholeHistory(runId) {
    const events = await this.history(runId);
    const previous = events[0].workflowExecutionStartedEventAttributes.continuedExecutionRunId;
    return previous ? [...(await this.wholeHistory(previous)), ...events] : events;
  }

  /** Every payload of those runs, as text. */
  async payloads() {
    const plain = (value) =>
      ArrayBuffer.isView(value)
        ? Buffer.from(value).toString()
        : typeof value === 'object' && value
          ? Object.values(value).map(plain)
          : value;
    return plain(await this.wholeHistory())
      .flat(Infinity)
      .join('\n');
  }
}
