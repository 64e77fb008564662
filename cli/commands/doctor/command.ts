import type { Command } from 'commander';
import { SECOND } from '../../../resources/duration.ts';
import type { Program } from '../../../workers/program/program.ts';
import { listOption, verb, type CommonOptions } from '../../client/verb.ts';
import type { DoctorOptions } from './context.ts';

export function doctorCommand(program: Program): Command {
  return verb('doctor', { for: 'each check', timeout: 15 * SECOND, formats: ['yaml'] })
    .description('check everything that the controllers depend on, and say how to fix problems; changes nothing')
    .addOption(listOption('--roles', 'check these roles (default: all that the controllers need)'))
    .addOption(
      listOption('--controllers', 'the same list as for run (default: those of the running deployment, or all)'),
    )
    .option('--service-account <namespace/name>', "check this account's permissions instead of your own")
    .option('--local', "assume that the roles run with this shell's variables, binaries and identity")
    .option(
      '--observe-only',
      'check only the permissions to observe (default: if the running deployment only observes)',
    )
    .option('--no-observe-only', 'check all permissions, even if the running deployment only observes')
    .option('--strict', 'fail on warnings too')
    .action(async (options: CommonOptions & DoctorOptions) => {
      const { doctor } = await import('./doctor.ts');
      await doctor(program, options);
    });
}
