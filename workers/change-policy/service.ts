/** The worker's half of the change policies' service, which the controller role of every program runs. */
import { createMemberActivities } from '../../activities/change-policy/member-activities.ts';
import { createPolicyActivities } from '../../activities/change-policy/policy-activities.ts';
import { POLICY_CONTROLLER } from '../../resources/change-policy/kind.ts';
import { SECOND } from '../../resources/duration.ts';
import { RetryLaterError } from '../../resources/errors.ts';
import type { PolicyActivities } from '../../workflows/api/change-policy.ts';
import { workflowId } from '../../workflows/lifecycle/protocol.ts';
import type { ProcessHost } from '../runtime/host.ts';
import { MAX_POLLER_SILENCE } from '../temporal/client.ts';
import { findProgramOf } from '../temporal/deployment.ts';
import { Membership } from './membership.ts';
import { PolicyWatch } from './policy-watch.ts';
import { Waker } from './waker.ts';

/** A workflow task that has waited for this long has no worker. */
const UNATTENDED = 30 * SECOND;

export function createPolicyService(host: ProcessHost): PolicyActivities {
  const { program, configs, temporal } = host;
  const controllerNamed = (name: string) => program.controllers.find((controller) => controller.name === name);
  const { undecided } = host.metrics.policies;
  const waker = new Waker(host);
  const memberships = new Map<string, Membership>();
  for (const controller of program.controllers) {
    const config = configs.get(controller.name);
    if (!config || controller.permits === false) continue;
    memberships.set(controller.name, new Membership(controller, config, host, waker));
    undecided.inc({ controller: controller.name }, 0);
  }

  const watch = new PolicyWatch(host, {
    onChange(policies) {
      for (const [name, membership] of memberships)
        membership.setPolicies(policies.filter(({ controller }) => controller === name));
      if (configs.has(POLICY_CONTROLLER)) host.metrics.policies.show(policies);
    },
    onFirstList: () => memberships.forEach((membership) => void membership.lookForLeftovers()),
  });
  if (memberships.size > 0 || configs.has(POLICY_CONTROLLER)) host.background(() => watch.run());

  function required<T>(found: T | undefined, controller: string): T {
    if (!found) throw new RetryLaterError(`this worker does not run the controller ${controller}`);
    return found;
  }
  const common = { api: host.kubernetes(), kindOf: (name: string) => required(controllerNamed(name), name).kind };

  const members = createMemberActivities({
    ...common,
    isRunning(name) {
      watch.expectPolicies();
      return isAttended(host, name);
    },
  });

  return {
    ...members,
    async ask(input, call) {
      const answer = await members.ask(input, call);
      if (answer.hold?.type === 'undecided') undecided.inc({ controller: input.controller });
      return answer;
    },

    ...createPolicyActivities({
      ...common,
      locate: async (name, likely) => (configs.has(name) ? program.name : findProgramOf(temporal, name, likely)),
      refusalFor(name) {
        watch.expectPolicies();
        if (!configs.has(name)) return `the program ${program.name} does not run the controller ${name}`;
        return memberships.has(name) ? undefined : `the controller ${name} never asks for a permit`;
      },
      rosterOf: (name, notOlderThan, signal) => required(memberships.get(name), name).roster(notOlderThan, signal),
    }),
  };
}

/** Whether a worker takes the tasks of this policy's workflow. */
async function isAttended({ temporal, program }: ProcessHost, name: string): Promise<boolean> {
  const run = await temporal.describeRunning({ workflowId: workflowId(POLICY_CONTROLLER, { name }) });
  if (!run || run.taskQueue === program.name) return run !== undefined;
  const { scheduledTime, startedTime } = run.raw.pendingWorkflowTask ?? {};
  if (scheduledTime && !startedTime && Date.now() - Number(scheduledTime.seconds) * SECOND > UNATTENDED) return false;
  const pollers = await temporal.pollers(run.taskQueue, 'workflow');
  return pollers.some(({ sinceLastPoll }) => sinceLastPoll < MAX_POLLER_SILENCE);
}
