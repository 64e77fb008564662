import { Command } from 'commander';

export function initCommand(): Command {
  return new Command('init')
    .description('write a new project with a controller, its tests and a Dockerfile')
    .argument('<folder>', 'where to write it; the folder is created if it does not exist')
    .option('--name <name>', "the program's name (default: the folder's name)")
    .action(async (folder: string, { name }: { name?: string }) => {
      const { init } = await import('./init.ts');
      init(folder, name);
    });
}
