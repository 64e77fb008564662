/** The package's entry. Every export is public and stable. */
import { requireSupportedNode } from './cli/bootstrap/catalog.js';
import type { ProgramOptions } from './workers/program/create.ts';
import './workers/program/mistakes/origins.ts';

export * from './workflows/api/index.ts';
export { ApiError } from './activities/kubernetes/api-error.ts';
export type { KubernetesClient, RawObject } from './activities/kubernetes/client.ts';
export { parseObject } from './activities/kubernetes/parse.ts';
export { readSecret, writeSecret } from './activities/kubernetes/secrets.ts';
export { backoff } from './resources/backoff.ts';
export { codeOf, SettingError } from './resources/errors.ts';
export type { ListWatch, Store } from './workers/dispatcher/reflector.ts';
export type { FieldPath, HealthCheck, HealthTest } from './workers/program/health-check.ts';
export {
  defineModule,
  type ControllerModule,
  type ReplacedController,
  type RequiredBinary,
} from './workers/program/module.ts';
export { defineProvider } from './workers/program/provider.ts';
export type { AnyProvider, Host, Provider, ProviderHost, WatchOptions } from './workers/program/provider.ts';
export { allow, OWN_NAMESPACE, type NamespaceSetting, type PolicyRule } from './workers/program/policy-rule.ts';
export type { Logger } from './workers/telemetry/log.ts';
export { workflowId } from './workflows/lifecycle/protocol.ts';

/** Runs your controllers as a command-line program that has every command of `steward` but `sandbox`, `init` and `catalog`. */
export async function run(options: ProgramOptions): Promise<void> {
  requireSupportedNode();
  const [{ createProgram }, { createCli, execute, refuse }, { devCommand }] = await Promise.all([
    import('./workers/program/create.ts'),
    import('./cli/cli.ts'),
    import('./cli/commands/dev.ts'),
  ]);
  const program = await createProgram(options).catch(refuse);
  await execute(createCli(program).addCommand(devCommand()));
}
