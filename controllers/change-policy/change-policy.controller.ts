import type { Evaluation, Owner, Refusal } from '../../activities/change-policy/policy-activities.ts';
import { ChangePolicy, memberCountOf, POLICY_CONTROLLER, policyService } from '../../workflows/api/change-policy.ts';
import {
  blocked,
  converged,
  defineController,
  defineService,
  HOUR,
  MINUTE,
  Patcher,
  read,
  SECOND,
  waiting,
} from '../../workflows/api/index.ts';
import type { Outcome, Pass } from '../../workflows/api/index.ts';
import type { PrometheusActivities } from './node/prometheus.ts';

/** The members' watch starts a pass whenever there is news, so these only make up for a lost signal. */
const RECHECK = { Progressing: 10 * MINUTE, other: 7 * 24 * HOUR };
/** Nothing tells a policy that its controller has been deployed. */
const LOOK_AGAIN_AFTER = 30 * SECOND;
/**
 * The Temporal UI's timeline shows one run, so a small rollout should fit into one. A large one would not fit anyway,
 * and it keeps the workers so busy that the replay of a long run times out.
 */
const FEW_MEMBERS = 20;

export const prometheus = defineService<PrometheusActivities>({
  name: 'prometheus',
  role: 'controller',
  steps: { verify: read(({ wave }) => `verify the wave ${wave}`, { local: true }) },
});

const uses = { members: policyService, prometheus };
type PolicyPass = Pass<undefined, typeof uses>;
type PolicyPatcher = Patcher<Pick<ChangePolicy, 'spec' | 'status'>>;

export const changePolicy = defineController({
  name: POLICY_CONTROLLER,
  kind: ChangePolicy,
  conditions: true,
  permits: false,
  uses,
  keepsLongRuns: ({ status }) => memberCountOf(status) <= FEW_MEMBERS,
  advice: {
    ChangesFailed:
      'Repair the resource that the message names, or change its target back. The rollout then goes on by itself.',
    InvalidPolicy: 'Correct the field that the message names. Until then, the policy lets no change start.',
    PolicyConflict: 'Edit the waves of these policies, so that they agree on which resources go first.',
  },

  async reconcile(policy, pass) {
    const patcher = new Patcher(pass.cluster, ChangePolicy, policy);
    const { controller } = policy.spec;
    const { program } = await pass.members.locate({ controller, lastKnown: policy.status?.members?.program });
    if (!program) {
      const refusal = `spec.controller: no program runs a controller named ${controller}`;
      return refuse(patcher, { refusal, awaitsDeployment: true });
    }

    const owner = { program, controller };
    const decision = await decide(policy, owner, pass);
    if (decision.refusal !== undefined) return refuse(patcher, decision);

    // The status must list a permit before its member gets it.
    const { status, events, updates } = decision;
    await patcher.setStatus(status);
    for (const event of events) await pass.cluster.event(event);
    if (updates.length > 0) await pass.members.notify({ ...owner, policy: policy.metadata.uid, updates });
    return outcomeOf(decision);
  },
});

async function decide(
  { metadata: { name, uid, generation }, status }: ChangePolicy,
  owner: Owner,
  pass: PolicyPass,
): Promise<Evaluation> {
  const input = { ...owner, policy: { name, uid, generation, status } };
  const first = await pass.members.evaluate(input);
  if (first.refusal !== undefined || first.checks.length === 0) return first;
  const results = await Promise.all(first.checks.map((check) => pass.prometheus.verify(check)));
  return pass.members.evaluate({ ...input, results });
}

/** The rollout stays in the status, so that it goes on where it was once the policy has been corrected. */
async function refuse(patcher: PolicyPatcher, { refusal: message, awaitsDeployment }: Refusal): Promise<Outcome> {
  await patcher.setStatus({ ...patcher.object.status, pendingApproval: undefined, phase: 'Halted', message });
  return blocked('InvalidPolicy', message, { delay: awaitsDeployment ? LOOK_AGAIN_AFTER : undefined });
}

function outcomeOf({
  status: { phase, message },
  problem,
  hasMore,
  wakeAt,
  now,
}: Evaluation & { refusal?: undefined }): Outcome {
  const delay = hasMore ? 0 : (wakeAt ?? Infinity) - now;
  if (phase === 'Idle') return converged();
  if (problem) return blocked(problem, message, { delay });
  const recheck = phase === 'Progressing' ? RECHECK.Progressing : RECHECK.other;
  return waiting(phase === 'AwaitingApproval' ? 'AwaitingWaveApproval' : phase, message, {
    delay: Math.min(delay, recheck),
    expected: true,
  });
}
