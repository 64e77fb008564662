/**
 * Turns a provider's plain functions into Temporal activities.
 *
 * Guarantees: no write runs for a controller that is switched off or only observes. A write inside `once` is
 * reported as cancelled only if it has had no effect.
 * Assumes: an error's message holds no secret, other than one that the activity has handled by reference.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import { ApplicationFailure, Context } from '@temporalio/activity';
import type { Manifests } from '../../activities/call.ts';
import { ManifestOverlay } from '../../activities/kubernetes/manifest-overlay.ts';
import { redactingSecrets } from '../../activities/kubernetes/secrets.ts';
import { SECOND } from '../../resources/duration.ts';
import { BlockedError, isNotDone, notDone, RetryLaterError } from '../../resources/errors.ts';
import { truncate } from '../../resources/event.ts';
import type { ResultWithReads } from '../../resources/manifests.ts';
import { assertPayloadFits } from '../../resources/payload.ts';
import type { Activities, Service, Step } from '../../workflows/api/service.ts';
import { toFailure } from '../../workflows/lifecycle/failures.ts';
import { parseState } from '../../workflows/lifecycle/messages.ts';
import { plainType, parseWorkflowId, type Envelope } from '../../workflows/lifecycle/protocol.ts';
import { withCall, type CancellationCause } from './attempt.ts';
import { FailureBudget } from './failure-budget.ts';
import type { ProcessHost } from './host.ts';
import { idempotencyKeyOf } from './idempotency-key.ts';
import type { CallGroup } from './slots.ts';

/** The delay before retrying a step that this replica cannot run. It is short, so a new replica soon gets the step. */
const OTHER_REPLICA_DELAY = 5 * SECOND;
/** A local activity that takes this long to fail is not retried in place, where it would block its workflow task. */
const SLOW_FAILURE = SECOND;
/** Above this many failures per second, a service gets no quick retries: the pass fails and backs off instead. */
const OCCASIONAL_FAILURES = 1;

type TemporalActivity = (input: never, envelope: Envelope, manifests?: Manifests) => Promise<unknown>;

export function toTemporalActivities(service: Service, activities: Activities, host: ProcessHost) {
  const failures = new FailureBudget(OCCASIONAL_FAILURES);

  async function attempt(step: Step, activity: Activities[string], ...args: Parameters<TemporalActivity>) {
    const [input, { deadline = Infinity, once = false, token }, manifests] = args;
    const context = Context.current();
    const { isLocal, workflowExecution, activityId } = context.info;
    const startedAt = Date.now();
    const options = {
      step,
      deadline,
      once,
      manifests,
      // A workflow task that is run again may give the same ID to another local activity, so the input counts too.
      idempotencyKey: () => idempotencyKeyOf(token ?? [workflowExecution?.runId, activityId, input]),
      cancellationCause: () => cancellationCause(context, host),
    };
    const run = () => withCall(context, options, (call) => redactingSecrets(call, () => activity(input, call)));
    try {
      if (step.effect === 'write') assertMayWrite(service, step.delegate?.(input).controller, context, host);
      const result = await (isLocal ? host.slots.track(workflowExecution?.runId ?? '', groupOf(context), run) : run());
      assertPayloadFits(`the result of "${truncate(step.describe(input), 200)}"`, result);
      return result;
    } catch (error) {
      const isCancelled = once
        ? isNotDone(error) && context.cancellationDetails?.cancelRequested
        : context.cancellationSignal.aborted;
      if (isCancelled) throw cancellationError(context);
      throw toFailure(error, () => !(isLocal && Date.now() - startedAt > SLOW_FAILURE) && failures.spend());
    }
  }

  return Object.entries(activities).flatMap(([name, activity]): [string, TemporalActivity][] => {
    const step = service.steps[name];
    return step ? [[`${service.name}.${name}`, (...args) => attempt(step, activity, ...args)]] : [];
  });
}

/** A local activity's type ends in its label, so it cannot be registered. The SDK sends unknown types to `default`. */
export function routeByType(activities: ReadonlyMap<string, TemporalActivity>): { default: TemporalActivity } {
  const route: TemporalActivity = async (...args) => {
    const type = plainType(Context.current().info.activityType);
    const activity = activities.get(type);
    if (activity) return activity(...args);
    const message = `this worker has no step ${type}; check its --controllers flag`;
    throw toFailure(notDone(new RetryLaterError(message, OTHER_REPLICA_DELAY)));
  };
  return {
    default(input, envelope) {
      if (!envelope.manifests) return route(input, envelope);
      const overlay = new ManifestOverlay(envelope.manifests);
      return withReads(overlay, () => route(input, envelope, overlay));
    },
  };
}

/** Runs a step of a plan of manifests, which reports what it has read even if it fails. */
async function withReads(overlay: ManifestOverlay, step: () => Promise<unknown>): Promise<ResultWithReads> {
  try {
    return { result: await overlay.recording(step), clusterReads: overlay.reads };
  } catch (error) {
    if (!(error instanceof ApplicationFailure)) throw error;
    const { message, type, nonRetryable, details } = error;
    throw new ApplicationFailure(message, type, nonRetryable, [...(details ?? []), overlay.reads]);
  }
}

/** Returns activities that block the resource, for a service whose settings are missing. */
export function unconfigured(service: Service, missing: readonly string[]): Activities {
  const block = async () => {
    throw notDone(new BlockedError('SettingMissing', `the ${service.role} role needs ${missing.join(', ')} to be set`));
  };
  return Object.fromEntries(Object.keys(service.steps).map((name) => [name, block]));
}

/** @param delegate The controller that the step writes for, if that is not the workflow's own. */
function assertMayWrite({ role }: Service, delegate: string | undefined, context: Context, host: ProcessHost): void {
  const [{ configs, slots }, { workflowType = '', isLocal }] = [host, context.info];
  const controller = delegate ?? workflowType;
  const config = configs.get(controller);
  // A pass that began before its controller was switched off or set to observe only must not write.
  if (!config || config.observeOnly) {
    const why = config ? 'only observes' : `does not run the controller ${controller}`;
    throw notDone(new RetryLaterError(`the ${role} role ${why}`, OTHER_REPLICA_DELAY));
  }
  if (isLocal && slots.shouldHoldBack(groupOf(context))) {
    throw new RetryLaterError(
      `a write was not sent, because too many others are still unanswered (${groupOf(context).step}); ` +
        'an admission webhook may be hanging',
    );
  }
}

function groupOf({ info: { activityType, workflowType = '', workflowExecution } }: Context): CallGroup {
  const namespace = parseWorkflowId(workflowType, workflowExecution?.workflowId ?? '')?.namespace;
  return { step: `${plainType(activityType)} by ${workflowType}`, namespace };
}

async function cancellationCause({ info }: Context, host: ProcessHost): Promise<CancellationCause> {
  const { temporal, settings, signal } = host;
  if (!info.workflowExecution) return 'deletion';
  const superseded = await temporal.describeRunning(info.workflowExecution).then(
    (run) => run !== undefined && parseState(run.memo)?.superseded === true,
    // Assume an edit. The caller asks again in a second, whereas a write that is aborted by mistake cannot be resumed.
    () => true,
  );
  if (!superseded) return 'deletion';
  if (!signal.aborted) return 'edit';
  // The SDK cannot tell a cancelled activity that its worker is stopping, so apply the usual grace period here.
  return sleep(settings.drainTimeout / 2, 'shutdown', { ref: false });
}

/** Only the workflow may cancel an activity. If the worker stops or the attempt times out, the activity is retried. */
function cancellationError({ cancellationDetails, cancellationSignal }: Context): unknown {
  if (cancellationDetails?.cancelRequested) return cancellationSignal.reason;
  const why = cancellationDetails?.workerShutdown ? 'its worker stopped' : 'it took too long';
  return ApplicationFailure.retryable(`the step was interrupted because ${why}`);
}
