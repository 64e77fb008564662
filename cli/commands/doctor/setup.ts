/** The variables and programs of this shell, which need not be those of the workers. */
import { messageOf } from '../../../resources/errors.ts';
import { configure } from '../../../workers/config/configure.ts';
import { readSettings } from '../../../workers/config/settings.ts';
import type { Tool } from '../../../workers/program/module.ts';
import { failed, lackedHere, ok, type Verdict, type Whereabouts } from './finding.ts';
import type { Symptom } from './failing-resources.ts';
import type { Visit } from './context.ts';

export const SETTING_MISSING: Symptom = {
  name: 'a missing setting',
  shows: ({ reason }) => reason === 'SettingMissing',
  remedy: 'Set it where the role runs, and restart that.',
};

export function checkSettings({ program, controllers, roles, env }: Visit, whereabouts: Whereabouts): Verdict {
  try {
    readSettings(env);
    const { setups } = configure(program, { controllers: controllers.map(({ name }) => name), roles }, env);
    const lacks = [...setups].flatMap(([name, { missing }]) =>
      missing.length > 0 ? `${name} needs ${missing.join(', ')}` : [],
    );
    if (lacks.length === 0) return ok('here', 'none is missing or malformed');
    return lackedHere(whereabouts, lacks.join('; '), 'Set them, or leave that controller out of --controllers.');
  } catch (error) {
    return failed('here', messageOf(error), `Correct it or unset it: "${program.name} run" would not start.`);
  }
}

export async function checkTool(visit: Visit, tool: Tool, whereabouts: Whereabouts): Promise<Verdict[]> {
  try {
    return [ok('here', await visit.inTime((signal) => tool.probe(visit.env, signal)))];
  } catch (error) {
    // Whoever names the program means it to be used.
    return [lackedHere(visit.env.text(tool.setting) ? 'here' : whereabouts, messageOf(error), tool.remedy)];
  }
}

export function symptomOf({ name, symptom, remedy }: Tool): Symptom {
  return { name: `a missing or unfit ${name}`, shows: ({ message = '' }) => symptom.test(message), remedy };
}
