/** Finds the completions of a command line in the tree of commands, and so knows no command by name. */
import type { Argument, Command, Option } from 'commander';
import type { Program } from '../../../workers/program/program.ts';
import { OWN_VALUES } from './own-values.ts';
import { ARGUMENTS, VALUES, withSession, type Line } from './values.ts';

const FILES = 'files';
/** An argument, or the value of an option, that has one of these names is a path. */
const PATH = /\b(file|folder)\b/;

interface Candidate {
  word: string;
  description?: string;
}

type Completions = Candidate[] | typeof FILES;

export async function printCompletions(program: Program, cli: Command, words: readonly string[]): Promise<void> {
  const current = words.at(-1) ?? '';
  // A mistake earlier on the line, or a cluster that does not answer, only means that there is nothing to offer.
  const found = await complete(program, cli, words.slice(0, -1), current).catch((): Candidate[] => []);
  if (found === FILES) return void process.stdout.write(`${FILES}\n`);
  const lines = found
    .filter(({ word }) => word.startsWith(current) && !/\p{Cc}/u.test(word))
    .map(({ word, description = '' }) => `${word}\t${description}\n`);
  process.stdout.write(`words\n${lines.join('')}`);
}

async function complete(program: Program, command: Command, before: string[], current: string): Promise<Completions> {
  const help = command.createHelp();
  const [first, ...rest] = before;
  const subcommand = command.commands.find((one) => one.name() === first);
  if (subcommand) return complete(program, subcommand, rest, current);

  const options = help.visibleOptions(command);
  const taking = (flag?: string) =>
    options.find(({ required, long, short }) => required && flag && [long, short].includes(flag));
  const parse = (words: string[], value: string): Line => {
    const { operands } = command.parseOptions(words);
    return { program, operands, options: command.opts(), current: value };
  };

  const awaiting = taking(before.at(-1));
  if (awaiting) return valuesOf(awaiting, parse(before.slice(0, -1), current));
  const [, flag, value = ''] = /^(--[^=]+)=(.*)/s.exec(current) ?? [];
  const joined = taking(flag);
  if (joined) return prefixed(`${flag}=`, await valuesOf(joined, parse(before, value)));

  if (current.startsWith('-')) {
    return options.flatMap(({ long, short, description }) =>
      [long, short].flatMap((word) => (word ? { word, description } : [])),
    );
  }
  if (command.commands.length > 0) {
    const commands = before.length === 0 || before.join() === 'help' ? help.visibleCommands(command) : [];
    return commands.map((one) => ({ word: one.name(), description: one.description() }));
  }
  const line = parse(before, current);
  const all = command.registeredArguments;
  const argument = all[line.operands.length] ?? all.find(({ variadic }) => variadic);
  return argument ? argumentsOf(argument, line) : [];
}

async function valuesOf(option: Option, line: Line): Promise<Completions> {
  const { argChoices, flags, long = '' } = option;
  const placeholder = /<(.*)>/.exec(flags)?.[1] ?? '';
  if (PATH.test(placeholder)) return FILES;
  const values = argChoices ?? (await (ownValues(option, line) ?? VALUES[long]?.(line))) ?? [];
  if (!placeholder.includes(',')) return candidates(values);
  const listed = line.current.slice(0, line.current.lastIndexOf(',') + 1);
  return prefixed(listed, candidates(values.filter((value) => !listed.split(',').includes(value))));
}

async function argumentsOf(argument: Argument, line: Line): Promise<Completions> {
  if (PATH.test(argument.name())) return FILES;
  return candidates(
    argument.argChoices ?? (await (ownValues(argument, line) ?? ARGUMENTS[argument.name()]?.(line))) ?? [],
  );
}

function ownValues(target: Argument | Option, line: Line): Promise<string[]> | undefined {
  const source = OWN_VALUES.get(target);
  return source && withSession(line, source);
}

function candidates(words: readonly string[]): Candidate[] {
  return words.map((word) => ({ word }));
}

function prefixed(prefix: string, found: Completions): Completions {
  return found === FILES ? found : found.map((one) => ({ ...one, word: prefix + one.word }));
}
