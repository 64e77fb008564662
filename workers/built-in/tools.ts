import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { helm } from '../../controllers/kuberpak/bundle-instance.controller.ts';
import type { RequiredBinary } from '../program/module.ts';

const HELM_PROGRAM = 'STEWARD_HELM_PROGRAM';

export const tools: readonly RequiredBinary[] = [
  {
    name: 'helm',
    role: helm.role,
    setting: HELM_PROGRAM,
    async probe(env, signal) {
      const program = env.text(HELM_PROGRAM) ?? 'helm';
      const { stdout } = await promisify(execFile)(program, ['version', '--short'], { signal }).catch(
        (cause: unknown) => Promise.reject(new Error(`could not run ${program}`, { cause })),
      );
      const version = /^v\d+\.\d+\.\d+/.exec(stdout)?.[0];
      if (!version?.startsWith('v4.')) throw new Error(`${program} is ${version ?? 'not Helm'}, and Helm 4 is needed`);
      return version;
    },
    // The second is what Helm 3 says.
    symptom: /could not start Helm|unknown flag: --server-side/,
    remedy: `Put Helm 4 on the PATH of the helm role, or name it in ${HELM_PROGRAM}.`,
  },
];
