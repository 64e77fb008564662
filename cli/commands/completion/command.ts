import { Argument, Command } from 'commander';
import type { Program } from '../../../workers/program/program.ts';
import { COMPLETE, SCRIPTS } from './scripts.ts';

export function completionCommand({ name }: Program): Command {
  return new Command('completion')
    .description('print the script that completes this command in a shell')
    .addArgument(new Argument('<shell>').choices(Object.keys(SCRIPTS)))
    .addHelpText(
      'after',
      [
        "\nTo load it, add one line to the shell's start-up file:",
        `  ~/.bashrc                   eval "$(${name} completion bash)"`,
        `  ~/.zshrc, after compinit    source <(${name} completion zsh)`,
        `  ~/.config/fish/config.fish  ${name} completion fish | source`,
      ].join('\n'),
    )
    .action((shell: keyof typeof SCRIPTS) => void process.stdout.write(SCRIPTS[shell](name)));
}

/** The hidden command that the scripts call. Its last word is the one under the cursor. */
export function completeCommand(program: Program): Command {
  return new Command(COMPLETE).argument('[word...]').action(async (words: string[], _: object, { parent }: Command) => {
    const { printCompletions } = await import('./complete.ts');
    if (parent) await printCompletions(program, parent, words);
  });
}
