/** It needs only the API server, because the record of a step is on the object. */
import { recordsOn, updateRecord } from '../../../activities/kubernetes/once.ts';
import { messageOf } from '../../../resources/errors.ts';
import { REQUESTED_AT } from '../../../resources/object.ts';
import type { OnceRecord } from '../../../resources/once.ts';
import { CommandError, EXIT, exitCodeOf, type ExitCode } from '../../client/exit.ts';
import { identityOf, type Target } from '../../client/names.ts';
import { isData, print, printData, printTable } from '../../client/output.ts';
import type { Session } from '../../client/session.ts';
import { getObject, oneTarget } from '../../client/targets.ts';
import type { CommonOptions } from '../../client/verb.ts';

type ResolveOptions = CommonOptions & { step?: string; done?: string; notDone?: boolean };
type Step = OnceRecord & { key: string };

export async function resolve(session: Session<ResolveOptions>, words: readonly string[]): Promise<ExitCode> {
  const { step: wanted, done, notDone, output } = session.options;
  const target = await oneTarget(session, words);
  const { controller, ref, workflowId } = target;
  const object = await getObject(session, target);
  const steps = (controller.kind.crd?.once ? recordsOn(object) : []).map(([key, record]) => ({ key, ...record }));
  const unknown = unknownAmong(steps, target, wanted);
  if (done === undefined && !notDone) return list(session, target, unknown);
  if (unknown.length > 1) {
    throw new CommandError(EXIT.usage, `choose one step with --step: ${unknown.map(({ key }) => key).join(', ')}`);
  }

  const [{ key, attempt, endsBy = '' }] = unknown;
  if (notDone && Date.now() < Date.parse(endsBy)) {
    session.noteOnce(
      `The call may be running until ${endsBy}. If it takes effect after all, it will have happened twice.`,
    );
  }
  const { uid } = object.metadata;
  const record = done === undefined ? undefined : ({ state: 'Done', attempt, result: done } as const);
  await session.askCluster((api, signal) =>
    updateRecord(api, controller.kind, { ref, uid, key, attempt, record }, signal),
  );

  const patch = { metadata: { uid, annotations: { [REQUESTED_AT]: new Date().toISOString() } } };
  await session
    .askCluster((api, signal) => api.patch(controller.kind, ref, patch, { signal }))
    .catch((error: unknown) => {
      throw new CommandError(
        exitCodeOf(error),
        `the outcome is recorded, but no pass was requested: ${messageOf(error)}`,
      );
    });

  if (isData(output)) printData(output, { ...identityOf(target), resolved: { key, done: !notDone } });
  else print(`${workflowId} resolved: "${key}" ${notDone ? 'may run again' : `is done, with the result ${done}`}`);
  return EXIT.ok;
}

function unknownAmong(steps: readonly Step[], { workflowId }: Target, wanted: string | undefined): [Step, ...Step[]] {
  const chosen = steps.filter(({ key }) => key === (wanted ?? key));
  const [first, ...others] = chosen.filter(({ state }) => state === 'Unknown');
  if (first) return [first, ...others];
  const states = chosen
    .map(({ key, state }) => `; "${key}" is ${state === 'Done' ? 'done' : 'still running'}`)
    .join('');
  const which = wanted === undefined ? '' : ` "${wanted}"`;
  throw new CommandError(EXIT.notFound, `${workflowId} has no step${which} whose outcome is unknown${states}`);
}

function list({ options: { output } }: Session, target: Target, steps: readonly Step[]): ExitCode {
  const unknown = steps.map(({ key, call = '', endsBy = '', error = '' }) => ({ key, call, endsBy, error }));
  if (isData(output)) printData(output, { ...identityOf(target), unknown });
  else printTable([['STEP', 'CALL', 'ENDS BY', 'CAUSE'], ...unknown.map(Object.values)]);
  return EXIT.ok;
}
