import { InvalidArgumentError, Option, type Command } from 'commander';
import { SECOND } from '../../../resources/duration.ts';
import { MAX_RESULT } from '../../../resources/once.ts';
import type { Program } from '../../../workers/program/program.ts';
import { inSession, RESOURCE_HELP, verb } from '../../client/verb.ts';

export function resolveCommand(program: Program): Command {
  const done = new Option('--done <json>', 'the step took effect, and this is its result; give null if it has none');
  return verb('resolve', { for: 'each request', timeout: 10 * SECOND, formats: ['yaml'] })
    .description('say whether a step whose outcome is unknown took effect; without a flag, list such steps')
    .argument('<resource...>', RESOURCE_HELP)
    .option('--step <key>', 'default: the only step whose outcome is unknown')
    .addOption(done.argParser(parseResult).conflicts('notDone'))
    .option('--not-done', 'the step had no effect, so it may run again')
    .action(inSession(program, async () => (await import('./resolve.ts')).resolve));
}

function parseResult(text: string): string {
  if (Buffer.byteLength(text) > MAX_RESULT) throw new InvalidArgumentError(`Expected at most ${MAX_RESULT} bytes.`);
  try {
    return JSON.stringify(JSON.parse(text));
  } catch {
    throw new InvalidArgumentError(`Expected JSON. Put text in double quotes, as in '"vm-1"'.`);
  }
}
