import { SettingError } from '../../resources/errors.ts';
import { servicesOf, type Controller } from '../../workflows/api/controller.ts';
import { CONTROLLER_ROLE } from '../../workflows/api/service.ts';
import type { HealthCheck } from './health-check.ts';
import type { ReplacedController, RequiredBinary } from './module.ts';
import type { RbacRules } from './policy-rule.ts';
import type { AnyProvider } from './provider.ts';

export const DISPATCHER_ROLE = 'dispatcher';

export type Replacement = ReplacedController & Required<Pick<ReplacedController, 'writes'>>;

/** A set of controllers that run together. */
export interface Program {
  /** The name of the controller role's task queue, and the prefix of the other task queues. */
  name: string;
  controllers: readonly Controller[];
  /** One for each service that the controllers use. */
  providers: readonly AnyProvider[];
  /** The files that export the controllers. The workflow bundle is built from them. */
  controllerFiles: readonly string[];
  /** A workflow bundle that was built along with the program. */
  prebuiltPath?: string | undefined;
  rbac: Record<string, RbacRules>;
  binaries: readonly RequiredBinary[];
  replaces: readonly Replacement[];
  health: Record<string, HealthCheck>;
  /** Likely mistakes that do not keep the program from starting, each as one sentence. */
  warnings?: readonly string[];
}

/** Returns the controllers with these names, or by default all but those that are off unless they are named. */
export function chooseControllers({ controllers }: Program, names?: readonly string[]): Controller[] {
  const known = controllers.map(({ name }) => name);
  const chosen = choose('--controllers', known, names ?? controllers.flatMap(({ name, optIn }) => (optIn ? [] : name)));
  return controllers.filter(({ name }) => chosen.includes(name));
}

/** Says in a flag's help which controllers are chosen by default. */
export function describeDefaultControllers({ controllers }: Program): string {
  const off = controllers.flatMap(({ name, optIn }) => (optIn ? name : []));
  return off.length === 0 ? 'all' : `all but ${off.join(', ')}`;
}

/** Returns the roles with these names, or by default the roles that the controllers need. */
export function chooseRoles(program: Program, controllers: readonly Controller[], names?: readonly string[]): string[] {
  return choose('--roles', rolesOf(program.controllers), names ?? rolesOf(controllers));
}

export function rolesOf(controllers: readonly Controller[]): string[] {
  return [...new Set([DISPATCHER_ROLE, CONTROLLER_ROLE, ...controllers.flatMap(servicesOf).map(({ role }) => role)])];
}

function choose(flag: string, known: readonly string[], names: readonly string[]): string[] {
  const unknown = names.find((name) => !known.includes(name));
  if (unknown === undefined && names.length > 0) return known.filter((name) => names.includes(name));
  throw new SettingError(flag, `expected some of ${known.join(', ')}, got ${JSON.stringify(unknown ?? '')}`);
}
