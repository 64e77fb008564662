import { createInterface } from 'node:readline/promises';
import { CommandError, EXIT } from './exit.ts';

/** Asks on the terminal, and throws unless the answer is yes. */
export async function confirm(question: string): Promise<void> {
  if (!process.stdin.isTTY) throw new CommandError(EXIT.usage, 'there is no terminal to ask on; add --yes');
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  // The question is rejected if the user presses Ctrl-C or Ctrl-D.
  const answer = await terminal.question(`${question} [y/N] `).catch(() => '');
  terminal.close();
  if (!/^y(es)?$/i.test(answer.trim())) throw new CommandError(EXIT.failed, 'nothing was changed');
}
