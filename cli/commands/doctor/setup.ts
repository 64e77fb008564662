/** The variables and programs of this shell, which need not be those of the workers. */
import { messageOf } from '../../../resources/errors.ts';
import { configure } from '../../../workers/config/configure.ts';
import { readSettings } from '../../../workers/config/settings.ts';
import type { RequiredBinary } from '../../../workers/program/module.ts';
import type { DoctorContext } from './context.ts';
import type { Symptom } from './failing-resources.ts';
import { failed, missingLocally, ok, type CheckResult, type WorkerLocation } from './finding.ts';

export const SETTING_MISSING: Symptom = {
  name: 'a missing setting',
  shows: ({ reason }) => reason === 'SettingMissing',
  remedy: 'Set it where the role runs, and restart that.',
};

export function checkSettings(
  { program, controllers, roles, env }: DoctorContext,
  location: WorkerLocation,
): CheckResult {
  try {
    readSettings(env);
    const { configs } = configure(program, { controllers: controllers.map(({ name }) => name), roles }, env);
    const lacks = [...configs].flatMap(([name, { missing }]) =>
      missing.length > 0 ? `${name} needs ${missing.join(', ')}` : [],
    );
    if (lacks.length === 0) return ok('here', 'none is missing or malformed');
    return missingLocally(location, lacks.join('; '), 'Set them, or leave that controller out of --controllers.');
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
    // Whoever names the program means it to be used.
    return [missingLocally(context.env.text(binary.setting) ? 'here' : location, messageOf(error), binary.remedy)];
  }
}

export function symptomOf({ name, symptom, remedy }: RequiredBinary): Symptom {
  return { name: `a missing or unfit ${name}`, shows: ({ message = '' }) => symptom.test(message), remedy };
}
