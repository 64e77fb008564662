/** Watches the bundler, to turn its failure into sentences that name the user's files. */
import { isBuiltin } from 'node:module';
import path from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import type { BundleOptions } from '@temporalio/worker';
import { displayPath } from '../../../lib/paths.ts';
import { messageOf } from '../../../resources/errors.ts';

type WebpackConfig = Parameters<NonNullable<BundleOptions['webpackConfigHook']>>[0];
type Plugin = Extract<NonNullable<WebpackConfig['plugins']>[number], (...args: never[]) => unknown>;

/** Temporal's SDK has stand-ins for these in a workflow, but only under their names without `node:`. */
const REPLACED = ['assert', 'url', 'util'];
const NODE_PACKAGES = /^(@temporalio\/(activity|client|worker|testing|core-bridge)|kube-steward\/testing)($|\/)/;

/** The package of the user's that leads to a file, and the user's file that imports it. */
interface Route {
  file: string;
  package?: string;
}

export class BundleErrors {
  /** For each file, what it asks for and the file that this resolved to, if any. */
  readonly #imports = new Map<string, Map<string, string | undefined>>();
  #errors: { file: string | undefined; message: string }[] = [];

  readonly plugin: Plugin = (compiler) => {
    const name = 'BundleErrors';
    compiler.hooks.normalModuleFactory.tap(name, ({ hooks }) => {
      hooks.beforeResolve.tap(name, ({ contextInfo, request }) => {
        const requests = this.#importsOf(contextInfo.issuer);
        if (!requests.has(request)) requests.set(request, undefined);
      });
      hooks.afterResolve.tap(name, ({ contextInfo, request, createData }) => {
        this.#importsOf(contextInfo.issuer).set(request, createData.resource);
      });
    });
    compiler.hooks.done.tap(name, ({ compilation }) => {
      this.#errors = compilation.errors.map((error) => ({
        file: (error as { module?: { resource?: string } }).module?.resource,
        message: stripVTControlCharacters(error.message),
      }));
    });
  };

  /** @param error What the bundler threw. It is the answer only if nothing better is known. */
  explain(controllerFiles: readonly string[], error: unknown): string {
    const routes = this.#routesFrom(controllerFiles);
    const forbidden = [...routes].flatMap(([file, route]) => {
      const request = [...this.#importsOf(file).keys()].sort().find(needsNode);
      return request ? [{ request, route }] : [];
    });
    // One import of a package can bring in dozens of built-in modules, and the first is enough.
    const distinct = Map.groupBy(forbidden, ({ route }) => `${route.file} ${route.package}`).values();
    const problems = [...distinct].flatMap(([first]) => (first ? describeImport(first.request, first.route) : []));
    if (problems.length > 0) {
      const fix = 'move the code that needs them into a provider, or write "import type" if only types are needed';
      return `${problems.join('; ')}, but workflow code has no Node modules: ${fix}`;
    }

    const [first] = this.#errors;
    if (!first) return messageOf(error);
    const route = routes.get(first.file ?? '') ?? { file: first.file ?? controllerFiles.join(', ') };
    const subject = displayPath(route.file) + (route.package ? ` imports the package ${route.package}, which` : '');
    const [, missing] = /Can't resolve '(.*?)'/.exec(first.message) ?? [];
    if (missing) return `${subject} imports ${missing}, which cannot be found: correct the path, or install it`;
    const reason = first.message.split('\n').find((line) => line.trim() && !line.startsWith('Module build failed'));
    return `${subject} cannot be bundled as workflow code, so correct it or use it only in a provider: ${reason?.trim()}`;
  }

  #routesFrom(controllerFiles: readonly string[]): Map<string, Route> {
    const routes = new Map<string, Route>(controllerFiles.map((file) => [file, { file }]));
    for (const [importer, route] of routes) {
      for (const [request, file] of [...this.#importsOf(importer)].sort(([a], [b]) => a.localeCompare(b))) {
        if (!file || routes.has(file) || needsNode(request)) continue;
        const entersPackage = !/^[./]/.test(request) && file.split(path.sep).includes('node_modules');
        routes.set(file, route.package ? route : entersPackage ? { ...route, package: request } : { file });
      }
    }
    return routes;
  }

  #importsOf(file: string): Map<string, string | undefined> {
    const requests = this.#imports.get(file) ?? new Map<string, string | undefined>();
    this.#imports.set(file, requests);
    return requests;
  }
}

function needsNode(request: string): boolean {
  return (isBuiltin(request) && !REPLACED.includes(request)) || NODE_PACKAGES.test(request);
}

function describeImport(request: string, route: Route): string {
  const what = route.package ? `the package ${route.package}, which imports ${request}` : request;
  return `${displayPath(route.file)} imports ${what}`;
}
