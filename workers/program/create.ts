/** Makes a program of a user's controllers, and refuses one that would start but could not work. */
import { pathToFileURL } from 'node:url';
import { pathOf } from '../../lib/paths.ts';
import { kindKey } from '../../resources/kind.ts';
import { controllersIn, kindsOf, servicesOf, type Controller } from '../../workflows/api/controller.ts';
import { CONTROLLER_ROLE, type Service } from '../../workflows/api/service.ts';
import { clusterService } from '../../workflows/lifecycle/cluster.ts';
import { DISPATCHER_ROLE, type Program } from './program.ts';
import type { Provider } from './provider.ts';

export interface ProgramOptions {
  /** Names the command and the task queues. No two programs in one Temporal namespace may share it. */
  name: string;
  /** The module that exports the controllers, such as `import.meta.resolve('./controller.ts')`. */
  controllers: string | URL;
  /** One for each service that they use. */
  providers?: readonly Provider[];
}

/** These end up in workflow IDs, task queues, variables' names and comma-separated flags. */
const NAME = /^[a-z]([a-z0-9-]{0,61}[a-z0-9])?$/;
/** Every pass has these. */
const TAKEN = ['cluster', 'settings', 'forced', 'now', 'sleep'];

export async function createProgram({ name, controllers: location, providers = [] }: ProgramOptions): Promise<Program> {
  const controllersPath = pathOf(location);
  const controllers = controllersIn((await import(pathToFileURL(controllersPath).href)) as object);
  const program = { name, controllers, controllersPath, providers };
  const problems = [...problemsOf(program)];
  if (problems.length > 0) throw new Error(`the program ${name} cannot run: ${problems.join('; ')}`);
  return program;
}

function* problemsOf({ name, controllers, controllersPath, providers }: Program): Generator<string> {
  yield* misnamed('program', name);
  if (/^steward($|-)/.test(name)) yield `the task queue ${name} is Steward's own`;
  if (controllers.length === 0) yield `${controllersPath} exports nothing made by defineController`;
  for (const controller of controllers) yield* problemsOfController(controller);

  const services = [...new Set(controllers.flatMap(servicesOf))];
  for (const service of services) {
    yield* problemsOfService(service);
    if (!providers.some((provider) => provider.service === service))
      yield `the service ${service.name} has no provider`;
  }
  yield* repeated('controllers', controllers, (controller) => controller.name);
  yield* repeated('services', [clusterService, ...services], (service) => service.name);
  yield* repeated('kinds', [...new Set(controllers.flatMap(kindsOf))], kindKey);
}

function* problemsOfController({ name, uses }: Controller): Generator<string> {
  yield* misnamed('controller', name);
  for (const key of Object.keys(uses ?? {})) {
    if (TAKEN.includes(key)) yield `the controller ${name} uses a service as "${key}", which every pass has already`;
  }
}

function* problemsOfService({ name, role, steps }: Service): Generator<string> {
  yield* misnamed('role', role);
  if (role === DISPATCHER_ROLE) yield `the service ${name} is in the role ${role}, which runs no activities`;
  for (const [step, { local }] of Object.entries(steps)) {
    if (local && role !== CONTROLLER_ROLE) yield `${name}.${step} is local, so its role must be ${CONTROLLER_ROLE}`;
  }
}

function* misnamed(what: string, name: string): Generator<string> {
  if (!NAME.test(name)) yield `${JSON.stringify(name)} is no name for a ${what}: use up to 63 of a-z, 0-9 and "-"`;
}

function* repeated<T>(what: string, all: readonly T[], nameOf: (one: T) => string): Generator<string> {
  for (const [name, { length }] of Map.groupBy(all, nameOf)) if (length > 1) yield `two ${what} are named ${name}`;
}
