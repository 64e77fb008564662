import path from 'node:path';
import { Command } from 'commander';
import { entryFile } from '../../workers/program/mistakes/entry.ts';
import { abortedBy } from '../client/signals.ts';

/** The `dev` of a user's program, which runs that program. */
export function devCommand(): Command {
  return command('this program').action(({ dir }: { dir: string }) => {
    // A second process could not share the inspector's port.
    const nodeFlags = process.execArgv.filter((flag) => !flag.startsWith('--inspect'));
    return dev({ dir, entry: entryFile(), nodeFlags });
  });
}

/** `steward dev`. It does not load the program itself, so it also starts while the program has a mistake. */
export function devFileCommand(): Command {
  return command('your own program')
    .argument('[file]', 'the file that calls run', 'main.ts')
    .action((file: string, { dir }: { dir: string }) => dev({ dir, entry: path.resolve(file), nodeFlags: [] }));
}

function command(what: string): Command {
  return new Command('dev')
    .description(`run ${what} on a local Kubernetes and Temporal, and reload it on save, until Ctrl-C`)
    .option('--dir <folder>', 'where the sandbox keeps its state across restarts', '.sandbox');
}

async function dev(options: { dir: string; entry: string; nodeFlags: string[] }): Promise<void> {
  const signal = abortedBy('SIGTERM', 'SIGINT', 'SIGHUP');
  const { runDev } = await import('../../infra/sandbox/dev/dev.ts');
  await runDev({ ...options, signal });
}
