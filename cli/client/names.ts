/** Parses the resource names on a command line, without calling any server. */
import { kindId, type Kind } from '../../resources/kind.ts';
import { keyOf, type Ref } from '../../resources/object.ts';
import type { Controller } from '../../workflows/api/controller.ts';
import { workflowId } from '../../workflows/lifecycle/protocol.ts';
import { CommandError, EXIT } from './exit.ts';

export interface Target {
  controller: Controller;
  ref: Ref;
  workflowId: string;
}

export interface Scope {
  namespace: string;
  /** True if the namespace came from `-n`, and false if it came from the kubeconfig's context. */
  explicit: boolean;
}

const usageError = (message: string) => new CommandError(EXIT.usage, message);

export function targetOf(controller: Controller, { namespace, name }: Ref): Target {
  const ref = { namespace, name };
  return { controller, ref, workflowId: workflowId(controller.name, ref) };
}

/** The name that `-o name` prints, which every command accepts. It is the workflow ID, but is never truncated. */
export function nameOf({ controller, ref }: Target): string {
  return `${controller.name}/${keyOf(ref)}`;
}

/** The fields that identify a resource in every JSON output. */
export function identityOf({ controller, ref, workflowId }: Target) {
  const { kind } = controller.kind;
  return { workflowId, controller: controller.name, kind, namespace: ref.namespace, name: ref.name };
}

export function checkNamespace(name: string): string {
  if (/^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/.test(name)) return name;
  throw usageError(`${JSON.stringify(name)} is not the name of a namespace`);
}

/** Finds a controller by its own name, or by any name that kubectl accepts for its kind. */
export function findController(controllers: readonly Controller[], word: string): Controller {
  const type = word.toLowerCase();
  const [name = '', ...rest] = type.split('.');
  const group = rest.join('.');
  const named = controllers.filter(({ kind }) => namesOf(kind).includes(name));
  const [found, ...others] =
    [
      controllers.filter((controller) => controller.name === type),
      named.filter(({ kind }) => groupsOf(kind).includes(group)),
      named.filter(({ kind }) => groupsOf(kind).some((whole) => whole.startsWith(group))),
    ].find((matches) => matches.length > 0) ?? [];
  if (found && others.length === 0) return found;

  const list = (some: readonly Controller[]) => some.map((one) => `${one.name} (${kindId(one.kind)})`).join(', ');
  if (found) throw usageError(`${JSON.stringify(word)} is ambiguous; use one of ${list([found, ...others])}`);
  throw usageError(`no controller manages ${JSON.stringify(word)}; the controllers are ${list(controllers)}`);
}

function namesOf({ kind, plural, crd }: Kind): string[] {
  return [kind.toLowerCase(), plural, ...(crd?.shortNames ?? [])];
}

function groupsOf({ group, versions }: Kind): string[] {
  return [group, ...versions.map((version) => (group ? `${version}.${group}` : version))];
}

/** Accepts either `kind name…`, or any number of `kind/name` and workflow IDs. Duplicates are dropped. */
export function parseTargets(controllers: readonly Controller[], words: readonly string[], scope: Scope): Target[] {
  const [first, ...rest] = words;
  if (first === undefined) throw usageError('name a resource, as kind/name or by its workflow ID');
  const bare = !first.includes('/');
  if (bare && rest.length === 0) throw usageError(`expected kind/name or a workflow ID, got ${JSON.stringify(first)}`);
  if (rest.some((word) => word.includes('/') === bare)) {
    throw usageError('write either "kind name name" or "kind/name kind/name", not a mix of the two');
  }

  const targets = (bare ? rest.map((name) => `${first}/${name}`) : words).map((path) =>
    parsePath(controllers, path, scope),
  );
  return [...new Map(targets.map((target) => [target.workflowId, target])).values()];
}

function parsePath(controllers: readonly Controller[], path: string, scope: Scope): Target {
  const [type = '', ...parts] = path.split('/');
  const controller = findController(controllers, type);
  const namespaced = controller.kind.scope === 'Namespaced';
  const [name, namespace, ...excess] = parts.toReversed();
  if (!name || excess.length > 0 || (namespace !== undefined && !namespaced)) {
    const forms = namespaced ? `${type}/name or ${controller.name}/namespace/name` : `${type}/name`;
    throw usageError(`expected ${forms}, got ${JSON.stringify(path)}`);
  }
  if (namespace !== undefined && scope.explicit && namespace !== scope.namespace) {
    throw usageError(`${path} is not in the namespace ${scope.namespace}`);
  }
  return targetOf(controller, {
    name,
    namespace: namespaced ? checkNamespace(namespace ?? scope.namespace) : undefined,
  });
}
