/** Turns the plain functions of `activities/` into Temporal activities. */
import { setTimeout as sleep } from 'node:timers/promises';
import { ApplicationFailure, Context } from '@temporalio/activity';
import { SECOND } from '../../resources/duration.ts';
import { BlockedError, messageOf, RetryLaterError, StaleError } from '../../resources/errors.ts';
import { truncate } from '../../resources/event.ts';
import { assertPayloadFits } from '../../resources/payload.ts';
import type { Activities, Service, Step } from '../../workflows/api/service.ts';
import { readState } from '../../workflows/lifecycle/messages.ts';
import { plainType, refIn, type Envelope } from '../../workflows/lifecycle/protocol.ts';
import { ifMissing } from '../temporal/client.ts';
import { withCall, type CancellationCause } from './attempt.ts';
import { FailureBudget } from './failure-budget.ts';
import type { ProcessHost } from './host.ts';
import type { Group } from './slots.ts';
import { StallDetector } from './stall-detector.ts';

/** During a rolling update, a step that an old replica cannot run must get to a new one soon after the old one's exit. */
const ANOTHER_REPLICA = 5 * SECOND;
/** A local activity that took this long to fail is not tried again in place, where it holds up its workflow task. */
const SLOW_FAILURE = SECOND;
/** While a service fails more often than this in a second, it gets no quick retries: the pass fails, and backs off. */
const OCCASIONAL_FAILURES = 1;

type TemporalActivity = (input: never, envelope: Envelope) => Promise<unknown>;

const stalls = new StallDetector();

export function toTemporalActivities(
  service: Service,
  activities: Activities,
  host: ProcessHost,
): [string, TemporalActivity][] {
  const failures = new FailureBudget(OCCASIONAL_FAILURES);

  async function attempt(step: Step, activity: Activities[string], input: never, { deadline = Infinity }: Envelope) {
    const context = Context.current();
    const { isLocal, workflowExecution } = context.info;
    const startedAt = Date.now();
    const options = { step, deadline, stalls, causeOfRequest: () => causeOfRequest(context, host) };
    const run = () => withCall(context, options, (call) => activity(input, call));
    try {
      if (step.effect === 'write') assertMayWrite(service, context, host);
      const result = await (isLocal ? host.slots.watch(workflowExecution?.runId ?? '', groupOf(context), run) : run());
      assertPayloadFits(`the result of "${truncate(step.describe(input), 200)}"`, result);
      return result;
    } catch (error) {
      if (context.cancellationSignal.aborted) throw interruption(context);
      throw toFailure(error, () => !(isLocal && Date.now() - startedAt > SLOW_FAILURE) && failures.spend());
    }
  }

  return Object.entries(activities).flatMap(([name, activity]): [string, TemporalActivity][] => {
    const step = service.steps[name];
    return step ? [[`${service.name}.${name}`, (input, envelope) => attempt(step, activity, input, envelope)]] : [];
  });
}

/** The SDK hands `default` every type that it does not know, as that of a local activity with its label is. */
export function byType(activities: ReadonlyMap<string, TemporalActivity>): { default: TemporalActivity } {
  return {
    async default(input, envelope) {
      const type = plainType(Context.current().info.activityType);
      const activity = activities.get(type);
      if (activity) return activity(input, envelope);
      throw toFailure(new RetryLaterError(`this worker has no step ${type}; see its --controllers`, ANOTHER_REPLICA));
    },
  };
}

/** Stands in for the activities of a service whose settings are missing. */
export function unconfigured(service: Service, missing: readonly string[]): Activities {
  const refuse = async () => {
    throw new BlockedError('SettingMissing', `the ${service.role} role needs ${missing.join(', ')} to be set`);
  };
  return Object.fromEntries(Object.keys(service.steps).map((name) => [name, refuse]));
}

function assertMayWrite({ role }: Service, context: Context, { configs, slots }: ProcessHost): void {
  const { workflowType: controller = '', isLocal } = context.info;
  const setup = configs.get(controller);
  // A pass that began before its controller was switched off, or told only to observe, must not go on to write.
  if (!setup || setup.observeOnly) {
    const why = setup ? 'only observes' : `does not run the controller ${controller}`;
    throw new RetryLaterError(`the ${role} role ${why}`, ANOTHER_REPLICA);
  }
  if (isLocal && slots.isCrowdedBy(groupOf(context))) {
    throw new RetryLaterError(
      `a write was not sent, because too many others are still unanswered (${groupOf(context).step}); ` +
        'an admission webhook may be hanging',
    );
  }
}

function groupOf({ info: { activityType, workflowType = '', workflowExecution } }: Context): Group {
  const namespace = refIn(workflowType, workflowExecution?.workflowId ?? '')?.namespace;
  return { step: `${plainType(activityType)} by ${workflowType}`, namespace };
}

async function causeOfRequest(
  { info }: Context,
  { temporal, settings, signal }: ProcessHost,
): Promise<CancellationCause> {
  if (!info.workflowExecution) return 'deletion';
  const { workflowId, runId } = info.workflowExecution;
  const superseded = await temporal
    .call((client) => client.workflow.getHandle(workflowId, runId).describe())
    .catch(ifMissing)
    .then(
      (run) => run?.status.name === 'RUNNING' && readState(run.memo)?.superseded === true,
      // It is asked again in a second, and a write that is cut off by mistake cannot be resumed.
      () => true,
    );
  if (!superseded) return 'deletion';
  if (!signal.aborted) return 'edit';
  // The SDK cannot tell a cancelled activity that its worker is stopping, so it is given the usual grace here.
  return sleep(settings.drainTimeout / 2, 'shutdown', { ref: false });
}

/** Only the workflow may call an activity off. When the worker stops or the attempt times out, it is tried again. */
function interruption({ cancellationDetails, cancellationSignal }: Context): unknown {
  if (cancellationDetails?.cancelRequested) return cancellationSignal.reason;
  const why = cancellationDetails?.workerShutdown ? 'its worker stopped' : 'it took too long';
  return ApplicationFailure.retryable(`the step was cut off because ${why}`);
}

/** Only the message goes into the history: an SDK's error may carry the request, credentials and all. */
function toFailure(error: unknown, mayRetry = () => false): ApplicationFailure {
  const message = truncate(messageOf(error), 4096);
  if (error instanceof BlockedError) return ApplicationFailure.nonRetryable(message, error.name, error.reason);
  if (error instanceof RetryLaterError) return ApplicationFailure.nonRetryable(message, error.name, error.delay);
  if (error instanceof StaleError) return ApplicationFailure.nonRetryable(message, error.name);
  return ApplicationFailure.create({ message, type: 'Error', nonRetryable: !mayRetry() });
}
