/** The values that the tree of commands does not list: those of the program, the kubeconfig and the cluster. */
import { homedir } from 'node:os';
import { ChangePolicy } from '../../../resources/change-policy/kind.ts';
import { SECOND } from '../../../resources/duration.ts';
import type { Kind } from '../../../resources/kind.ts';
import { Namespace } from '../../../activities/kubernetes/kinds.ts';
import { rolesOf, type Program } from '../../../workers/program/program.ts';
import { findController } from '../../client/names.ts';
import type { Session } from '../../client/session.ts';
import type { CommonOptions } from '../../client/verb.ts';
import { PHASES } from '../get/command.ts';

/** The shell is frozen while it waits for the cluster. */
const TIMEOUT = 2 * SECOND;

/** What has been typed so far. */
export interface Line {
  program: Program;
  operands: string[];
  options: Partial<CommonOptions>;
  current: string;
}

/** By the option's long flag. */
export const VALUES: Record<string, (line: Line) => readonly string[] | Promise<string[]>> = {
  '--controllers': controllerNames,
  '--roles': ({ program }) => rolesOf(program.controllers),
  '--phase': () => PHASES,
  '--namespace': (line) => objectNames(line, Namespace),
  '--namespaces': (line) => objectNames(line, Namespace),
  '--context': (line) =>
    withSession(line, (session) => session.askCluster(async (api) => api.kubeconfig.contexts.map(({ name }) => name))),
};

/** By the argument's name. */
export const ARGUMENTS: Record<string, (line: Line) => Promise<string[]>> = {
  resource: resourceNames,
  policy: (line) => objectNames(line, ChangePolicy),
};

/** Completes `kind name…`, `kind/name…` and `controller/namespace/name…`, or the controller of `--all` and `-l`. */
async function resourceNames(line: Line): Promise<string[]> {
  const { program, operands, options, current } = line;
  const [first] = operands;
  const kindOf = (type: string) => findController(program.controllers, type).kind;
  const unused = (words: string[]) => words.filter((word) => !operands.includes(word));
  if (options.all || options.selector !== undefined) return first === undefined ? controllerNames(line) : [];
  if (first !== undefined && !first.includes('/')) return unused(await objectNames(line, kindOf(first)));

  const [type, namespace] = current.split('/').slice(0, -1);
  if (type === undefined) return controllerNames(line).map((name) => (first === undefined ? name : `${name}/`));
  const prefix = current.slice(0, current.lastIndexOf('/') + 1);
  return unused((await objectNames(line, kindOf(type), namespace)).map((name) => prefix + name));
}

function controllerNames({ program }: Line): string[] {
  return program.controllers.map(({ name }) => name);
}

function objectNames(line: Line, kind: Kind, namespace?: string): Promise<string[]> {
  return withSession(line, async (session) => {
    const selection = { namespace: namespace ?? session.scope.namespace };
    const objects = await session.askCluster((api, signal) => api.list(kind, selection, signal));
    return objects.map(({ metadata }) => metadata.name);
  });
}

export async function withSession<T>({ program, options }: Line, action: (session: Session) => Promise<T>): Promise<T> {
  const { Session } = await import('../../client/session.ts');
  // The shell passes the words as they were typed.
  const kubeconfig = options.kubeconfig?.replace(/^~(?=\/)/, homedir);
  const session = await Session.open(program, { ...options, kubeconfig, output: 'table', timeout: TIMEOUT });
  return action(session).finally(() => session.close());
}
