import { execFile, type ExecFileException } from 'node:child_process';
import path from 'node:path';
import { promisify } from 'node:util';
import { describeExit, withOutput } from '../../lib/exit.ts';
import type { Environment } from '../../resources/environment.ts';

const SETTING = 'STEWARD_HELM_PROGRAM';
const SUPPORTED = 'Helm 4.2 or a later 4.x';

/** Returns a name on `PATH` or an absolute path. A relative path would break, as Helm runs in a temporary folder. */
export function readHelmProgram(env: Environment): string {
  const program = env.text(SETTING) ?? 'helm';
  return program.includes('/') ? path.resolve(program) : program;
}

/** Node's own message has neither the signal nor the exit code. A code that is text means that Helm did not run. */
function explain(error: ExecFileException): unknown {
  const { code = null, signal = null, stderr = '' } = error;
  return typeof code === 'string' ? error : withOutput(`it ${describeExit({ code, signal })}`, stderr);
}

/** How `doctor` checks Helm. */
export const HELM_BINARY = {
  name: 'helm',
  setting: SETTING,
  async probe(this: void, env: Environment, signal: AbortSignal): Promise<string> {
    const program = readHelmProgram(env);
    const { stdout } = await promisify(execFile)(program, ['version', '--short'], { signal }).catch(
      (error: ExecFileException) => Promise.reject(new Error(`could not run ${program}`, { cause: explain(error) })),
    );
    const [version = 'not Helm', major, minor] = /^v(\d+)\.(\d+)\.\d+/.exec(stdout) ?? [];
    if (major !== '4' || Number(minor) < 2) throw new Error(`${program} is ${version}, and ${SUPPORTED} is needed`);
    return version;
  },
  // The second message comes from Helm 3.
  symptom: /could not start Helm|unknown flag: --server-side/,
  remedy: `Put ${SUPPORTED} on the PATH of the helm role, or name it in ${SETTING}.`,
};
