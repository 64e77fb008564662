import { Command, InvalidArgumentError, Option } from 'commander';
import { formatDuration, HOUR, parseDuration } from '../../resources/duration.ts';
import type { Program } from '../../workers/program/program.ts';
import { CommandError, EXIT, type ExitCode } from './exit.ts';
import type { Format } from './output.ts';
import type { Session } from './session.ts';

export interface CommonOptions {
  kubeconfig?: string;
  context?: string;
  namespace?: string;
  allNamespaces?: boolean;
  all?: boolean;
  /** A label selector. */
  selector?: string;
  output: Format;
  /** Milliseconds. */
  timeout: number;
}

interface VerbOptions {
  /** What `--timeout` limits. */
  for: string;
  timeout: number;
  /** The formats that `-o` accepts besides `table` and `json`. */
  formats?: readonly Format[];
}

/** Creates a command with the options that it needs to reach the cluster and Temporal. */
export function verb(name: string, { formats = [], ...wait }: VerbOptions): Command {
  return new Command(name)
    .optionsGroup('Common options:')
    .option('--kubeconfig <file>', 'default: $KUBECONFIG, a running sandbox, or ~/.kube/config')
    .option('--context <name>', "default: the kubeconfig's current context")
    .option('-n, --namespace <name>', "default: the context's namespace")
    .addOption(
      new Option('-o, --output <format>', 'the output format').choices(['table', 'json', ...formats]).default('table'),
    )
    .addOption(
      new Option('--timeout <duration>', `how long to wait for ${wait.for}`)
        .argParser(parseTimeout)
        .default(wait.timeout, formatDuration(wait.timeout)),
    )
    .optionsGroup('Options:');
}

export const RESOURCE_HELP = 'kind/name, kind name, or a workflow ID';

/** Like `verb`, for a command that takes the names of resources, `--all` or `-l`. `chooseTargets` resolves them. */
export function selectingVerb(name: string, options: VerbOptions): Command {
  const selector = new Option('-l, --selector <labels>', 'the resources with these labels, as in kubectl');
  return verb(name, options)
    .argument('[resource...]', `${RESOURCE_HELP}; with --all or -l, a controller or its kind`)
    .option('--all', 'all resources, or all resources of one controller')
    .addOption(selector.argParser(parseSelectorOption).conflicts('all'))
    .addOption(allNamespacesOption());
}

/** The API server checks the syntax. These two cases would silently select more than the user meant. */
function parseSelectorOption(text: string, earlier: string | undefined): string {
  if (text.trim() === '')
    throw new InvalidArgumentError('Expected a selector such as app=web. For everything, use --all.');
  if (earlier !== undefined) throw new InvalidArgumentError('Expected one selector. Join its terms with commas.');
  return text;
}

/** A comma-separated list, which may also be given more than once. */
export function listOption(flag: string, description: string): Option {
  return new Option(`${flag} <a,b>`, description).argParser((text, earlier: string[] | undefined) => [
    ...(earlier ?? []),
    ...text.split(',').flatMap((name) => name.trim() || []),
  ]);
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

type Run<Options extends CommonOptions> = (session: Session<Options>, words: readonly string[]) => Promise<ExitCode>;

/** Returns an action that loads a verb's implementation, runs it in a session, and exits with its code. */
export function inSession<Options extends CommonOptions>(program: Program, load: () => Promise<Run<Options>>) {
  return async function (this: Command): Promise<void> {
    const [{ Session }, run] = await Promise.all([import('./session.ts'), load()]);
    const session = await Session.open(program, this.opts<Options>());
    const code = await run(session, this.args).finally(() => session.close());
    if (code !== EXIT.ok) throw new CommandError(code);
  };
}
