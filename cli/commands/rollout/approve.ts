import { APPROVE } from '../../../resources/object.ts';
import { confirm } from '../../client/confirm.ts';
import { CommandError, EXIT, type ExitCode } from '../../client/exit.ts';
import { isData, note, print, printData } from '../../client/output.ts';
import type { Session } from '../../client/session.ts';
import type { ApproveOptions } from './command.ts';
import { followPolicy, patchPolicy, policyNameOf, readPolicy, startGrace, stateOf } from './policy.ts';
import type { LivePolicy } from './policy.ts';
import { readProgress, type Approval } from './progress.ts';
import { approvalLines } from './report.ts';

export async function approve(session: Session<ApproveOptions>, words: readonly string[]): Promise<ExitCode> {
  const { yes, id: expected, output } = session.options;
  const { policy, approval } = await awaitApproval(session, await readPolicy(session, policyNameOf(words)));

  for (const line of approvalLines(policy, approval)) (isData(output) ? note : print)(line);
  if (expected !== undefined && expected !== approval.id)
    throw new CommandError(EXIT.failed, `nothing was approved, because the pending approval is not ${expected}`);
  if (!yes) await confirm('Approve?');

  const latest = await readPolicy(session, policy.name);
  if (latest.status.pendingApproval?.id !== approval.id)
    throw new CommandError(EXIT.failed, `nothing was approved, because the policy has moved on; ${stateOf(latest)}`);
  const annotated = await patchPolicy(session, latest, { metadata: { annotations: { [APPROVE]: approval.id } } });
  const missed = 'the annotation is set, but the policy has not taken it in';
  await followPolicy(session, annotated, missed, (now) => hasGranted(latest, now) || undefined);

  if (isData(output)) printData(output, { policy: policy.name, approved: approval });
  else print(`ChangePolicy ${policy.name}: the wave ${approval.wave} is approved`);
  return EXIT.ok;
}

/** Waits while the policy is on its way to an approval, so that the command can follow an edit at once. */
function awaitApproval(session: Session<ApproveOptions>, first: LivePolicy) {
  const isGraceOver = startGrace(session.options);
  return followPolicy(session, first, 'nothing was approved', async (policy) => {
    const { phase, pendingApproval } = policy.status;
    if (policy.outdated) return undefined;
    if (pendingApproval) return completeApproval(session, policy, pendingApproval);

    const asksForOne = policy.problem === undefined && policy.waves.some((wave) => wave.approval);
    const isMoving = phase === 'Progressing' || phase === 'Soaking';
    const mayStart = (phase === 'Idle' || phase === 'Halted') && !isGraceOver();
    if (!asksForOne || !(isMoving || mayStart)) {
      const code = phase === 'Halted' ? EXIT.blocked : EXIT.notFound;
      throw new CommandError(code, `ChangePolicy ${policy.name} awaits no approval; ${stateOf(policy)}`);
    }
    session.noteOnce(`No approval is due yet; ${stateOf(policy)}`);
    return undefined;
  });
}

/** Returns undefined if the members have moved on from the approval, which the status is then about to do too. */
async function completeApproval(session: Session, policy: LivePolicy, pending: Approval) {
  if (!pending.omitted) return { policy, approval: pending };
  const { changes, pendingApproval: approval = pending } = await readProgress(session, policy);
  if (!approval.omitted || !changes) return { policy, approval };
  session.noteOnce(
    `The members do not ask for exactly the changes of the approval ${pending.id}; waiting for a new one.`,
  );
  return undefined;
}

/** Granting an approval changes the rollout's salt. Throws if the policy has turned away from the approval instead. */
function hasGranted({ status: before }: LivePolicy, policy: LivePolicy): boolean {
  const { phase, rollout, pendingApproval } = policy.status;
  if (rollout?.salt !== before.rollout?.salt) return true;
  if (pendingApproval && pendingApproval.id !== before.pendingApproval?.id)
    throw new CommandError(EXIT.failed, 'the approval is void, because the changes have just changed; run this again');
  if (phase === 'Paused' || phase === 'Halted')
    throw new CommandError(
      EXIT.failed,
      `the annotation is set, and counts once the policy goes on; ${stateOf(policy)}`,
    );
  return false;
}
