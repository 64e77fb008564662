import type { ControllerConfig } from '../../resources/controller-config.ts';
import type { Environment } from '../../resources/environment.ts';
import { messageOf, SettingError } from '../../resources/errors.ts';
import type { Scope } from '../../resources/scope.ts';
import { parseSelector } from '../../resources/selector.ts';
import { servicesOf } from '../../workflows/api/controller.ts';
import type { Service } from '../../workflows/api/service.ts';
import { chooseControllers, chooseRoles, DISPATCHER_ROLE, rolesOf, type Program } from '../program/program.ts';
import type { AnyProvider } from '../program/provider.ts';
import { variablesOfRules } from '../program/rbac.ts';
import { fingerprintOf } from '../runtime/identity.ts';
import type { DeploymentRecord } from '../temporal/deployment.ts';
import { readEnvironment } from './environment.ts';

/** The part of a program that one process runs. */
export interface RunOptions {
  roles?: readonly string[] | undefined;
  controllers?: readonly string[] | undefined;
  namespaces?: readonly string[] | undefined;
  selector?: string | undefined;
  observeOnly?: boolean | undefined;
}

/** A role that polls a task queue. */
export interface Role {
  name: string;
  /** Calls per second, over all replicas. */
  rateLimit: number | undefined;
  services: { service: Service; configured: ReturnType<AnyProvider['configure']> }[];
}

/** Reads the settings of the chosen controllers and roles, and of no others. It starts nothing. */
export function configure(program: Program, runOptions: RunOptions, env: Environment) {
  const controllers = chooseControllers(program, runOptions.controllers);
  const names = chooseRoles(program, controllers, runOptions.roles);

  // A controller that nobody has opted into must not make a role read more settings, or start more tasks.
  const isDormant = (service: Service) => {
    const users = program.controllers.filter((controller) => servicesOf(controller).includes(service));
    return users.length > 0 && users.every((controller) => controller.optIn && !controllers.includes(controller));
  };

  const roles = names
    .filter((name) => name !== DISPATCHER_ROLE)
    .map((name): Role => {
      const providers = program.providers.filter(({ service }) => service.role === name && !isDormant(service));
      const setting = `STEWARD_${name.toUpperCase().replaceAll('-', '_')}_RATE_LIMIT`;
      return {
        name,
        rateLimit: env.number(setting) ?? providers.find(({ rateLimit }) => rateLimit)?.rateLimit,
        services: providers.map((provider) => ({ service: provider.service, configured: provider.configure(env) })),
      };
    });

  // This process cannot see the settings of a role that runs elsewhere. That role's activities report missing ones.
  const local = roles.flatMap((role) => role.services);
  const configs = new Map(
    controllers.map((controller): [string, ControllerConfig] => {
      const used = local.filter(({ service }) => servicesOf(controller).includes(service));
      const missing = used.flatMap(({ configured }) => ('missing' in configured ? configured.missing : []));
      return [controller.name, { settings: controller.settings?.(env), missing, observeOnly: runOptions.observeOnly }];
    }),
  );
  const [scope, fingerprint] = [scopeOf(runOptions), fingerprintOf(configs, runOptions)];
  const deployment: DeploymentRecord = {
    controllers: Object.fromEntries([...configs].map(([name, { settings }]) => [name, { settings }])),
    roles: rolesOf(controllers),
    namespaces: runOptions.namespaces && [...runOptions.namespaces],
    selector: runOptions.selector,
    observeOnly: runOptions.observeOnly,
    variables: variablesOfRules(program, controllers, env),
    fingerprint,
  };
  return { dispatches: names.includes(DISPATCHER_ROLE), roles, configs, scope, fingerprint, deployment };
}

function scopeOf({ namespaces, selector }: RunOptions): Scope {
  // An empty list may come from an unset shell variable. Treating it as "all" would turn a canary into a full rollout.
  if (namespaces?.length === 0) throw new SettingError('--namespaces', 'expected at least one namespace');
  for (const name of namespaces ?? []) readEnvironment({ '--namespaces': name }).namespace('--namespaces');
  try {
    return {
      namespaces,
      selector: selector === undefined ? undefined : parseSelector(selector),
      labelSelector: selector,
    };
  } catch (error) {
    throw new SettingError('--selector', messageOf(error));
  }
}
