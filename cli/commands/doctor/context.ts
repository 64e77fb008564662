import { hasStatus } from '../../../activities/kubernetes/api-error.ts';
import { abortable } from '../../../lib/async.ts';
import { formatDuration } from '../../../resources/duration.ts';
import type { Environment } from '../../../resources/environment.ts';
import { messageOf, SettingError } from '../../../resources/errors.ts';
import type { Ref } from '../../../resources/object.ts';
import { readEnvironment } from '../../../workers/config/environment.ts';
import { chooseControllers, chooseRoles, type Program } from '../../../workers/program/program.ts';
import type { DeploymentRecord } from '../../../workers/temporal/deployment.ts';
import type { Controller } from '../../../workflows/api/controller.ts';
import { checkNamespace } from '../../client/names.ts';
import { failed, skipped, type CheckResult } from './finding.ts';

export interface DoctorOptions {
  controllers?: string[];
  roles?: string[];
  serviceAccount?: string;
  local?: boolean;
  observeOnly?: boolean;
  strict?: boolean;
  namespace?: string;
  /** Milliseconds. */
  timeout: number;
}

/** What one run of `doctor` checks. */
export class DoctorContext {
  readonly program: Program;
  readonly env: Environment;
  readonly controllers: readonly Controller[];
  readonly roles: readonly string[];
  /** The variables that RBAC rules name, as the workers have them. */
  readonly workerEnv: Environment;
  /** Whether the roles need only the permissions to read. */
  readonly observeOnly: boolean;
  readonly serviceAccount: Required<Ref> | undefined;
  /** Only resources in this namespace are checked. Default: all namespaces. */
  readonly namespace: string | undefined;
  /** Undefined if this shell's settings stand in for the workers'. */
  readonly #record: DeploymentRecord | undefined;
  readonly #timeout: number;

  constructor(program: Program, options: DoctorOptions, env: Environment, record?: DeploymentRecord) {
    this.program = program;
    this.env = env;
    // A newer deployment may have controllers that this command does not know.
    const deployed = program.controllers.flatMap(({ name }) => (record?.controllers[name] ? name : []));
    // A role that is not deployed would have no controllers, and so nothing to check.
    const coversRoles = options.roles?.every((role) => record?.roles.includes(role)) ?? true;
    this.controllers = chooseControllers(
      program,
      options.controllers ?? (coversRoles && deployed.length > 0 ? deployed : undefined),
    );
    this.#record = options.local || this.controllers.some(({ name }) => !deployed.includes(name)) ? undefined : record;
    this.workerEnv = this.#record ? readEnvironment(this.#record.variables) : env;
    this.roles = chooseRoles(program, this.controllers, options.roles);
    this.observeOnly = options.observeOnly ?? record?.observeOnly ?? false;
    this.serviceAccount = parseServiceAccount(options.serviceAccount);
    this.namespace = options.namespace === undefined ? undefined : checkNamespace(options.namespace);
    this.#timeout = options.timeout;
  }

  /** Returns the controller's settings as the workers have them. */
  settingsOf(controller: Controller): unknown {
    return this.#record ? this.#record.controllers[controller.name]?.settings : controller.settings?.(this.env);
  }

  async inTime<T>(action: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const signal = AbortSignal.timeout(this.#timeout);
    try {
      return await abortable(action(signal), signal);
    } catch (error) {
      throw signal.aborted ? new Error(`no answer within ${formatDuration(this.#timeout)}`) : error;
    }
  }

  /** Runs a check and turns any error into a result, so that one failing check cannot hide the others. */
  async attempt(
    subject: string,
    check: (signal: AbortSignal) => Promise<CheckResult | CheckResult[]>,
  ): Promise<CheckResult[]> {
    try {
      return [await this.inTime(check)].flat();
    } catch (error) {
      if (error instanceof SettingError) return [skipped(subject, 'a setting is malformed')];
      if (hasStatus(error, 403)) return [skipped(subject, `you lack the permission to check this: ${error.message}`)];
      return [failed(subject, `could not check: ${messageOf(error)}`, 'Try again, perhaps with a longer --timeout.')];
    }
  }
}

function parseServiceAccount(text: string | undefined): Required<Ref> | undefined {
  const flag = '--service-account';
  if (text === undefined) return undefined;
  const ref = readEnvironment({ [flag]: text }).ref(flag);
  // An empty value may be an unset shell variable. Ignoring it would report the user's permissions as the account's.
  if (!ref) throw new SettingError(flag, 'expected <namespace>/<name>');
  return ref;
}
