import { EXIT, type ExitCode } from '../../client/exit.ts';
import { isData, print, printData } from '../../client/output.ts';
import type { Session } from '../../client/session.ts';
import type { PauseOptions } from './command.ts';
import { followPolicy, patchPolicy, policyNameOf, readPolicy, stateOf } from './policy.ts';

export function pause(session: Session<PauseOptions>, words: readonly string[]): Promise<ExitCode> {
  return setPaused(session, policyNameOf(words), true);
}

export function resume(session: Session<PauseOptions>, words: readonly string[]): Promise<ExitCode> {
  return setPaused(session, policyNameOf(words), false);
}

async function setPaused(session: Session<PauseOptions>, name: string, paused: boolean): Promise<ExitCode> {
  const { wait, output } = session.options;
  const before = await readPolicy(session, name);
  const changed = before.isPaused !== paused;
  const edited = changed ? await patchPolicy(session, before, { spec: { paused } }) : before;
  const missed = `spec.paused is ${paused}, but the policy has not taken that in`;
  const after = wait
    ? await followPolicy(session, edited, missed, (now) => (now.outdated ? undefined : now))
    : undefined;

  const result = changed ? (paused ? 'paused' : 'resumed') : 'unchanged';
  const { phase, message } = after?.status ?? {};
  if (isData(output)) printData(output, { policy: name, result, phase, message });
  else print(`ChangePolicy ${name} ${result}${after ? `; ${stateOf(after)}` : ''}`);
  return EXIT.ok;
}
