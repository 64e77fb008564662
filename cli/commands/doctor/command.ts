import { Command } from 'commander';
import { SECOND } from '../../../resources/duration.ts';
import { readEnvironment } from '../../../workers/config/environment.ts';
import type { Program } from '../../../workers/program/program.ts';
import { CommandError, EXIT } from '../../client/exit.ts';
import { listOption } from '../../client/options.ts';
import { verb, type CommonOptions } from '../../client/verb.ts';
import type { DoctorOptions } from './context.ts';

export function doctorCommand(program: Program): Command {
  return verb('doctor', { for: 'each check', timeout: 15 * SECOND })
    .description('check all that the controllers depend on, and say how to mend it; changes nothing')
    .addOption(listOption('--roles', 'check these (default: all that the controllers need)'))
    .addOption(listOption('--controllers', 'as given to run (default: all)'))
    .option('--service-account <namespace/name>', 'check its rights instead of your own')
    .option('--local', "the roles run here: judge this shell's variables, programs and identity as theirs")
    .action(async (options: CommonOptions & DoctorOptions) => {
      const [{ locate }, { runChecks }, { report }] = await Promise.all([
        import('./locate.ts'),
        import('./doctor.ts'),
        import('./report.ts'),
      ]);
      const findings = await runChecks(program, options, await locate(options), readEnvironment(process.env));
      if (!report(findings, options.output)) throw new CommandError(EXIT.failed);
    });
}
