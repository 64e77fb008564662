import path from 'node:path';
import { Command } from 'commander';
import { abortedBy } from '../client/signals.ts';

export function sandboxCommand(): Command {
  return new Command('sandbox')
    .description('run Kubernetes, Temporal and Steward on this machine, with examples, until Ctrl-C')
    .option('--dir <folder>', 'where the sandbox keeps its state across restarts', '.sandbox')
    .action(async ({ dir }: { dir: string }) => {
      const signal = abortedBy('SIGTERM', 'SIGINT', 'SIGHUP');
      const { runSandbox } = await import('../../infra/sandbox/sandbox.ts');
      const steward = [process.execPath, ...process.execArgv, path.join(import.meta.dirname, '../steward.js')];
      await runSandbox({ dir, steward, signal });
    });
}
