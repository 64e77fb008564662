/** Builds a program from modules, and rejects one that would start but could not work. */
import { globSync, statSync } from 'node:fs';
import path from 'node:path';
import { byteOrder } from '../../lib/byte-order.ts';
import { displayPath, pathOf } from '../../lib/paths.ts';
import { kindKey } from '../../resources/kind.ts';
import { policyService } from '../../workflows/api/change-policy.ts';
import { controllersIn, kindsOf, servicesOf, type Controller } from '../../workflows/api/controller.ts';
import { CONTROLLER_ROLE, type Service } from '../../workflows/api/service.ts';
import { clusterService } from '../../workflows/lifecycle/cluster-service.ts';
import { entryFile, findImportOfEntry } from './mistakes/entry.ts';
import { loadControllerFiles } from './mistakes/load.ts';
import { warningsOf } from './mistakes/warnings.ts';
import type { ControllerModule } from './module.ts';
import { DISPATCHER_ROLE, rolesOf, type Program } from './program.ts';

/** What `run` takes: a module, and the name of the program that runs it. */
export interface ProgramOptions extends ControllerModule {
  /** The name of the command and its task queues. It must be unique among the programs in a Temporal namespace. */
  name: string;
}

/** Names are restricted because they appear in workflow IDs, task queues, variable names and comma-separated flags. */
const NAME = /^[a-z]([a-z0-9-]{0,61}[a-z0-9])?$/;
const STEWARDS_OWN = /^steward($|-)/;
/** The properties of a pass that a service in `uses` must not hide. It may hide those that came after version 0.1.0. */
const PASS_PROPERTIES = ['cluster', 'settings', 'forced', 'now', 'sleep'];

/** Returns why a library user's program cannot have this name, or undefined if it can. */
export function programNameProblem(name: string): string | undefined {
  if (STEWARDS_OWN.test(name)) return "the task queues of that name are Steward's own";
  return NAME.test(name)
    ? undefined
    : 'a name has up to 63 of a-z, 0-9 and "-", starts with a letter, and does not end in "-"';
}

/** Builds a library user's program, which must not use Steward's own task queues. */
export async function createProgram({ name, ...module }: ProgramOptions): Promise<Program> {
  if (STEWARDS_OWN.test(name))
    throw new Error(`the program ${name} cannot run: the task queue ${name} is Steward's own`);
  const cycle = findImportOfEntry(controllerFilesIn(pathOf(module.controllers)), entryFile());
  const program = await combineModules(name, [module], cycle);
  return { ...program, warnings: [...(cycle ? [cycle] : []), ...warningsOf(program)] };
}

/**
 * Loads and validates the modules, whether they are Steward's own or a user's.
 * @param cycle See `loadControllerFiles`.
 */
export async function combineModules(
  name: string,
  modules: readonly ControllerModule[],
  cycle?: string,
): Promise<Program> {
  const controllerFiles = modules.flatMap(({ controllers }) => controllerFilesIn(pathOf(controllers)));
  const exported = await loadControllerFiles(controllerFiles, cycle);
  const program: Program = {
    name,
    controllerFiles,
    controllers: controllersIn(exported),
    providers: modules.flatMap(({ providers = [] }) => providers),
    rbac: Object.fromEntries(modules.flatMap(({ rbac = {} }) => Object.entries(rbac))),
    binaries: modules.flatMap(({ binaries = [] }) => binaries),
    replaces: modules
      .flatMap(({ replaces = [] }) => replaces)
      .map((one) => ({ writes: { kind: one.controller.kind, subresource: 'status' }, ...one })),
    health: Object.fromEntries(modules.flatMap(({ health = {} }) => Object.entries(health))),
  };

  const problems = [...problemsOf(program)];
  if (problems.length > 0) throw new Error(`the program ${name} cannot run: ${problems.join('; ')}`);
  return program;
}

/** Returns the files sorted by their names without the suffix. That becomes the order of the controllers. */
function controllerFilesIn(location: string): string[] {
  if (!statSync(location, { throwIfNoEntry: false })?.isDirectory()) return [location];
  const files = globSync('*.controller.{ts,js}', { cwd: location });
  if (files.length === 0)
    throw new Error(
      `${displayPath(location)} holds no file named *.controller.ts: add one, or name a file in "controllers"`,
    );
  const stem = (file: string) => file.slice(0, file.lastIndexOf('.controller.'));
  return files.sort((a, b) => byteOrder(stem(a), stem(b))).map((file) => path.join(location, file));
}

function* problemsOf({ name, controllers, controllerFiles, providers, rbac, health }: Program): Generator<string> {
  yield* checkName('program', name);

  if (controllers.length === 0) {
    const files = controllerFiles.map(displayPath).join(', ');
    yield `${files} exports nothing made by defineController: write "export" before each controller`;
  }
  for (const controller of controllers) yield* problemsOfController(controller);

  for (const [owner, rules] of Object.entries(rbac)) {
    const controller = controllers.find((one) => one.name === owner);
    const unused = controller && Object.keys(rules).find((role) => !rolesOf([controller]).includes(role));
    if (!controller) yield `rbac names ${owner}, which is not one of the controllers`;
    if (unused) yield `rbac gives ${owner} rules for the role ${unused}, which it does not use`;
  }
  for (const owner of Object.keys(health)) {
    if (!controllers.some((one) => one.name === owner))
      yield `health names ${owner}, which is not one of the controllers`;
  }

  const services = [...new Set(controllers.flatMap(servicesOf))].filter((service) => service !== policyService);
  for (const service of services) {
    yield* problemsOfService(service);
    if (providers.some((provider) => provider.service === service)) continue;
    const entry = displayPath(entryFile());
    const fix = providers.some((provider) => provider.service.name === service.name)
      ? `in ${entry}, give the provider the service that the controller uses, and not another one of that name`
      : `make one with defineProvider, and add it to "providers" in ${entry}`;
    yield `the service ${service.name} has no provider: ${fix}`;
  }
  yield* checkUnique('controllers', controllers, (controller) => controller.name);
  yield* checkUnique('services', [clusterService, policyService, ...services], (service) => service.name);
  yield* checkUnique('kinds', [...new Set(controllers.flatMap(kindsOf))], kindKey);
}

function* problemsOfController({ name, kind, uses, owns = [] }: Controller): Generator<string> {
  yield* checkName('controller', name);
  for (const child of owns.filter(({ scope }) => scope === 'Cluster' && kind.scope === 'Namespaced')) {
    yield `the controller ${name} cannot own ${child.kind}, because ${kind.kind} is namespaced: move it to "follows" or "kinds"`;
  }
  for (const key of Object.keys(uses ?? {})) {
    if (PASS_PROPERTIES.includes(key))
      yield `the controller ${name} uses a service as "${key}", which is a reserved name`;
  }
}

function* problemsOfService({ name, role, steps }: Service): Generator<string> {
  yield* checkName('role', role);
  if (role === DISPATCHER_ROLE) yield `the service ${name} is in the role ${role}, which runs no activities`;
  for (const [step, { local }] of Object.entries(steps)) {
    if (local && role !== CONTROLLER_ROLE) yield `${name}.${step} is local, so its role must be ${CONTROLLER_ROLE}`;
  }
}

function* checkName(what: string, name: string): Generator<string> {
  if (!NAME.test(name)) yield `${JSON.stringify(name)} is not a valid ${what} name: use up to 63 of a-z, 0-9 and "-"`;
}

function* checkUnique<T>(what: string, all: readonly T[], nameOf: (one: T) => string): Generator<string> {
  for (const [name, { length }] of Map.groupBy(all, nameOf)) if (length > 1) yield `two ${what} are named ${name}`;
}
