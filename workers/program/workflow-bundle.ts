import path from 'node:path';
import { bundleWorkflowCode, DefaultLogger, type BundleOptions } from '@temporalio/worker';
import type { Program } from './program.ts';

/** The extension is `.ts` in a checkout and `.js` in the package. */
function workflowModule(name: string): string {
  return path.join(import.meta.dirname, '../workflows', name + path.extname(import.meta.filename));
}

/** The program's workflows as one script. It takes seconds, which `STEWARD_WORKFLOW_BUNDLE` can save a process. */
export async function bundleWorkflows({ controllersPath }: Pick<Program, 'controllersPath'>): Promise<string> {
  // A library under the bundler draws a deprecation warning, which would be the one line of our log that is not JSON.
  const { noDeprecation } = process;
  if (!noDeprecation) process.noDeprecation = true;
  try {
    const logger = new DefaultLogger('ERROR');
    const workflowsPath = workflowModule('entry');
    // Otherwise each workflow would evaluate, and keep, a copy of every module.
    const preloadModules = [workflowsPath];
    const payloadConverterPath = workflowModule('payload-converter');
    const webpackConfigHook = linkTo(controllersPath);
    const options = { workflowsPath, preloadModules, payloadConverterPath, logger, webpackConfigHook };
    return (await bundleWorkflowCode(options)).code;
  } finally {
    if (!noDeprecation) process.noDeprecation = false;
  }
}

function linkTo(controllersPath: string): BundleOptions['webpackConfigHook'] {
  // The package's real entry also has `run`, which would bring all of the worker along.
  const ours = { [workflowModule('index')]: controllersPath, 'kube-steward$': workflowModule('api') };
  return (config) => ({
    ...config,
    resolve: { ...config.resolve, alias: Object.assign({}, config.resolve?.alias, ours) },
  });
}
