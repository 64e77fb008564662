/** Turns the way in which a Helm process ended into an error. */
import { describeExit, withOutput, type Exit } from '../../lib/exit.ts';
import { formatDuration } from '../../resources/duration.ts';

/** `supervisor.js` prints one of these, except for `unsupervised`, which means that it died first. */
export type Ending =
  | ({ type: 'exited' | 'unsupervised'; output: string } & Exit)
  | { type: 'notStarted'; cause: string }
  | { type: 'timedOut' };

/** An error that Helm itself reported. Only such an error can mean that the API server rejected the content. */
export class HelmError extends Error {
  override readonly name = 'HelmError';
}

/** A shell script that wraps Helm exits with this code when SIGKILL ends Helm. */
const SHELL_SIGKILL = 137;
const OUT_OF_MEMORY =
  ", probably for lack of memory; raise the memory limit of the helm role's pod, or lower STEWARD_HELM_CONCURRENCY";

/** Returns undefined if Helm succeeded. */
export function errorFor(ending: Ending, timeLimit: number): Error | undefined {
  switch (ending.type) {
    case 'notStarted':
      return new Error(`could not start Helm (${ending.cause}); see STEWARD_HELM_PROGRAM`);
    case 'timedOut':
      return new Error(`Helm was stopped after ${formatDuration(timeLimit)}, the limit set by STEWARD_HELM_TIMEOUT`);
    case 'unsupervised':
      return deathOf("Helm's supervisor", ending);
    case 'exited': {
      if (ending.code === 0) return undefined;
      // Log lines may come before the error.
      const reported = /^Error: (?:[A-Z]+ FAILED: )?(.*)/ms.exec(ending.output)?.[1]?.trim();
      return ending.code === 1 && reported ? new HelmError(reported) : deathOf('Helm', ending);
    }
  }
}

function deathOf(name: string, exit: Exit & { output: string }): Error {
  const advice = exit.signal === 'SIGKILL' || exit.code === SHELL_SIGKILL ? OUT_OF_MEMORY : '';
  return new Error(withOutput(`${name} ${describeExit(exit)}${advice}`, exit.output));
}
