import { Command, InvalidArgumentError, Option } from 'commander';
import { formatDuration, HOUR, parseDuration } from '../../resources/duration.ts';
import type { Program } from '../../workers/program/program.ts';
import { CommandError, EXIT, type ExitCode } from './exit.ts';
import type { Session } from './session.ts';

export interface CommonOptions {
  kubeconfig?: string;
  context?: string;
  namespace?: string;
  allNamespaces?: boolean;
  output: 'table' | 'json';
  /** Milliseconds. */
  timeout: number;
}

/** A command that talks to the cluster and to Temporal. */
export function verb(name: string, wait: { for: string; timeout: number }): Command {
  return new Command(name)
    .optionsGroup('Common options:')
    .option('--kubeconfig <file>', 'default: $KUBECONFIG, a running sandbox, or ~/.kube/config')
    .option('--context <name>', "default: the kubeconfig's current context")
    .option('-n, --namespace <name>', "default: the context's namespace")
    .addOption(new Option('-o, --output <format>', 'the format').choices(['table', 'json']).default('table'))
    .addOption(
      new Option('--timeout <duration>', `how long to wait for ${wait.for}`)
        .argParser(parseTimeout)
        .default(wait.timeout, formatDuration(wait.timeout)),
    )
    .optionsGroup('Options:');
}

export function allNamespacesOption(): Option {
  return new Option('-A, --all-namespaces', 'in every namespace').conflicts('namespace');
}

export function parseCount(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('Expected a whole number above zero.');
  return Number(text);
}

function parseTimeout(text: string): number {
  const duration = Math.round(parseDuration(text) ?? 0);
  if (duration < 1 || duration > 24 * HOUR) throw new InvalidArgumentError('Expected 1ms to 24h, such as 30s or 5m.');
  return duration;
}

/** Connects, does the work, and ends the command with the code that it gives. */
export async function withSession(
  program: Program,
  options: CommonOptions,
  work: (session: Session) => Promise<ExitCode>,
): Promise<void> {
  const { Session } = await import('./session.ts');
  const session = await Session.open(program, options);
  const code = await work(session).finally(() => session.close());
  if (code !== EXIT.ok) throw new CommandError(code);
}
