import { setTimeout as sleep } from 'node:timers/promises';
import type { RawObject } from '../../../activities/kubernetes/client.ts';
import { ChangePolicy } from '../../../resources/change-policy/kind.ts';
import { commandLine } from '../../../resources/command-line.ts';
import { formatDuration, SECOND } from '../../../resources/duration.ts';
import { APPROVE } from '../../../resources/object.ts';
import { annotationFor, type PendingApproval } from '../../../workflows/lifecycle/protocol.ts';
import { confirm } from '../../client/confirm.ts';
import { CommandError, EXIT, type ExitCode } from '../../client/exit.ts';
import { identityOf, type Target } from '../../client/names.ts';
import { liveObjectOf } from '../../client/objects.ts';
import { isData, note, print, printData } from '../../client/output.ts';
import { findRun } from '../../client/runs.ts';
import type { Session } from '../../client/session.ts';
import { getObject, oneTarget } from '../../client/targets.ts';
import { findUnseenChange } from '../../client/unseen-change.ts';
import type { CommonOptions } from '../../client/verb.ts';

type ApproveOptions = CommonOptions & { yes?: boolean; id?: string };

export async function approve(session: Session<ApproveOptions>, words: readonly string[]): Promise<ExitCode> {
  const { yes, id: expected, output } = session.options;
  const target = await oneTarget(session, words);
  if (target.controller.kind === ChangePolicy) {
    const command = commandLine(session.program.name, 'rollout', 'approve', target.ref.name);
    throw new CommandError(EXIT.usage, `to approve a wave of a ChangePolicy, run: ${command}`);
  }
  const { object: shown, ...approval } = await pendingApproval(session, target);
  const { id, key, message } = approval;

  const show = isData(output) ? note : print;
  show(`${target.workflowId} awaits the approval "${key}", with the ID ${id}:`);
  for (const line of message.split('\n')) show(`  ${line}`);
  if (expected !== undefined && expected !== id) {
    throw new CommandError(EXIT.failed, `nothing was approved, because the pending approval is not ${expected}`);
  }
  if (!yes) await confirm('Approve?');

  const { uid, generation } = (await getObject(session, target)).metadata;
  if (uid !== shown.metadata.uid || generation !== shown.metadata.generation) {
    throw new CommandError(EXIT.failed, 'nothing was approved, because the spec has just changed; run this again');
  }
  const patch = { metadata: { uid, annotations: { [APPROVE]: annotationFor(approval) } } };
  await session.askCluster((api, signal) => api.patch(target.controller.kind, target.ref, patch, { signal }));

  if (isData(output)) printData(output, { ...identityOf(target), approved: { id, key, message } });
  else print(`${target.workflowId} approved`);
  return EXIT.ok;
}

/** Right after an edit, the workflow still shows what the earlier spec needed, so this waits for a pass. */
async function pendingApproval(session: Session, target: Target): Promise<PendingApproval & { object: RawObject }> {
  const { timeout } = session.options;
  const [deployment, deadline] = [await session.deployment(), Date.now() + timeout];
  do {
    const state = (await findRun(session, target.workflowId))?.state;
    const object = await getObject(session, target);
    const { uid, generation } = object.metadata;
    if (state?.approval && state.uid === uid && state.approval.generation === generation)
      return { ...state.approval, object };

    const live = liveObjectOf(deployment, target.controller, object);
    if (deployment.record && live.unmanaged)
      throw new CommandError(EXIT.notFound, `it is not managed: ${live.unmanaged}`);
    if (state && state.phase !== 'Reconciling' && !(await findUnseenChange(session, target, state, live))) {
      const status = `${state.phase}${state.reason ? `: ${state.reason}` : ''}`;
      throw new CommandError(EXIT.notFound, `${target.workflowId} awaits no approval; it is ${status}`);
    }
    await sleep(SECOND / 4);
  } while (Date.now() < deadline);
  const why = 'a pass is still running, or Steward is down';
  throw new CommandError(
    EXIT.timeout,
    `no pass has handled the current spec within ${formatDuration(timeout)}: ${why}`,
  );
}
