/** Checks this shell's variables and binaries, which may differ from the workers'. */
import { messageOf } from '../../../resources/errors.ts';
import { configure } from '../../../workers/config/configure.ts';
import { readSettings } from '../../../workers/config/settings.ts';
import type { RequiredBinary } from '../../../workers/program/module.ts';
import type { DoctorContext } from './context.ts';
import { failed, missingLocally, ok, type CheckResult, type WorkerLocation } from './finding.ts';

export function checkSettings(context: DoctorContext, location: WorkerLocation): CheckResult {
  const { program, controllers, roles, env } = context;
  try {
    readSettings(env);
    const { configs } = configure(program, { controllers: controllers.map(({ name }) => name), roles }, env);
    const problems = [...configs].flatMap(([name, { missing }]) =>
      missing.length > 0 ? `${name} needs ${missing.join(', ')}` : [],
    );
    if (problems.length === 0) return ok('here', 'no setting is missing or malformed');
    return missingLocally(location, problems.join('; '), 'Set them, or leave that controller out of --controllers.');
  } catch (error) {
    return failed('here', messageOf(error), `Correct it or unset it: "${program.name} run" would not start.`);
  }
}

export async function checkBinary(
  context: DoctorContext,
  binary: RequiredBinary,
  location: WorkerLocation,
): Promise<CheckResult[]> {
  try {
    return [ok('here', await context.inTime((signal) => binary.probe(context.env, signal)))];
  } catch (error) {
    // A user who sets the binary's path expects it to work here, so this is a failure wherever the workers run.
    return [missingLocally(context.env.text(binary.setting) ? 'here' : location, messageOf(error), binary.remedy)];
  }
}
