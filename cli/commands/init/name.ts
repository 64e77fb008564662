import { programNameProblem } from '../../../workers/program/create.ts';
import { CommandError, EXIT } from '../../client/exit.ts';

/** Returns the name that was given, or else the folder's name in lower case with "-" between its words. */
export function programNameFor(folderName: string, given: string | undefined): string {
  const words = folderName.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
  const name = given ?? words.join('-');
  const problem = programNameProblem(name);
  if (problem === undefined) return name;
  const subject = JSON.stringify(given ?? folderName);
  throw new CommandError(
    EXIT.usage,
    `the program cannot be named ${subject}: ${problem}. Give another name with --name`,
  );
}
