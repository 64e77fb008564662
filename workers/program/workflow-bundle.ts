import { realpathSync } from 'node:fs';
import path from 'node:path';
import { bundleWorkflowCode, DefaultLogger, type BundleOptions } from '@temporalio/worker';
import { BundleErrors } from './mistakes/bundle-errors.ts';
import type { Program } from './program.ts';

type ConfigHook = NonNullable<BundleOptions['webpackConfigHook']>;

/** The extension is `.ts` in a checkout and `.js` in the package. */
function workflowModule(name: string): string {
  return path.join(import.meta.dirname, '../../workflows', name + path.extname(import.meta.filename));
}

/** Builds one script from the program's workflows. This takes seconds, which `STEWARD_WORKFLOW_BUNDLE` avoids. */
export async function bundleWorkflows({ controllerFiles }: Pick<Program, 'controllerFiles'>): Promise<string> {
  // A dependency of the bundler causes a deprecation warning, which would be the only log line that is not JSON.
  const { noDeprecation } = process;
  if (!noDeprecation) process.noDeprecation = true;
  const errors = new BundleErrors();
  try {
    // The bundler would log its whole report, with stacks, for the failure that is explained below.
    const logger = new DefaultLogger('ERROR', () => {});
    const workflowsPath = workflowModule('lifecycle/entry');
    const workflowInterceptorModules = [workflowModule('lifecycle/interceptors')];
    // Otherwise each workflow would evaluate, and keep, a copy of every module.
    const preloadModules = [workflowsPath, ...workflowInterceptorModules];
    const payloadConverterPath = workflowModule('lifecycle/payload-converter');
    const link = linkTo(controllerFiles, errors);
    const webpackConfigHook: ConfigHook = (config) => link(keepNativeSyntax(config));
    const modules = { workflowsPath, workflowInterceptorModules, preloadModules, payloadConverterPath };
    return (await bundleWorkflowCode({ ...modules, logger, webpackConfigHook })).code;
  } catch (error) {
    throw new Error(
      errors.explain(
        controllerFiles.map((file) => realpathSync(file)),
        error,
      ),
    );
  } finally {
    if (!noDeprecation) process.noDeprecation = false;
  }
}

/** The SDK compiles TypeScript for ES2017, where private fields and object spread become slow helper functions. */
const keepNativeSyntax: ConfigHook = (config) => {
  for (const rule of config.module?.rules ?? []) {
    const swc = (rule as { use?: { options?: { jsc?: { target: string } } } }).use?.options?.jsc;
    if (swc) swc.target = 'es2022';
  }
  return config;
};

/** Replaces the placeholder `controller-files.ts` with a module that imports the program's files. */
function linkTo(files: readonly string[], errors: BundleErrors): ConfigHook {
  // Aliases keep this machine's paths out of the code, and so out of the build ID.
  const names = files.map((_, index) => `controllers_${index}`);
  const imports = names.map((name) => `import * as ${name} from '${name}';`).join('');
  const list = `data:text/javascript;base64,${btoa(`${imports}export const controllerFiles = [${names.join()}];`)}`;
  const aliases = Object.fromEntries(files.map((file, index) => [`${names[index]}$`, file]));
  // The package's real entry also exports `run`, which would bring the whole worker along.
  aliases['kube-steward$'] = workflowModule('api/index');
  aliases['kube-steward/kinds$'] = workflowModule('../resources/kinds/index');

  return (config) => ({
    ...config,
    resolve: { ...config.resolve, alias: Object.assign({}, config.resolve?.alias, aliases) },
    plugins: [
      ...(config.plugins ?? []),
      errors.plugin,
      (compiler) =>
        new compiler.webpack.NormalModuleReplacementPlugin(/^\.\/controller-files\.[jt]s$/, (request) => {
          if (request.context === path.dirname(workflowModule('lifecycle/entry'))) request.request = list;
        }).apply(compiler),
    ],
  });
}
