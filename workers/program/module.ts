import type { Environment } from '../../resources/environment.ts';
import type { Kind } from '../../resources/kind.ts';
import type { Controller } from '../../workflows/api/controller.ts';
import type { HealthCheck } from './health-check.ts';
import type { RbacRules } from './policy-rule.ts';
import type { AnyProvider } from './provider.ts';

/** A set of controllers, with everything that they need in Node and in the cluster. */
export interface ControllerModule {
  /**
   * The file that exports the controllers, such as `import.meta.resolve('./controller.ts')`, or a folder whose
   * `*.controller.ts` files export them. It is a path because the workflow bundle is built from it.
   */
  controllers: string | URL;
  /** One provider for each service that the controllers use. */
  providers?: readonly AnyProvider[];
  /**
   * The permissions that each controller's passes and activities need, by controller name. `doctor` checks them.
   * These need no rule: watching its own and followed kinds, `get` of those kinds (but `list` instead, for a kind that
   * is followed by label), setting its finalizer and its `conditions`, and recording Events.
   */
  rbac?: Record<string, RbacRules>;
  /** The external programs that its activities run. `doctor` checks them. */
  binaries?: readonly RequiredBinary[];
  /** The controllers of other projects that these replace. `doctor` reports one that still runs. */
  replaces?: readonly ReplacedController[];
  /** What `health-checks` must know about each controller's kind, by controller name. `conditions: true` needs none. */
  health?: Record<string, HealthCheck>;
}

/** Declares a module. It returns its argument, and exists to check the types. */
export function defineModule(module: ControllerModule): ControllerModule {
  return module;
}

/** An external program, such as Helm. */
export interface RequiredBinary {
  /** The name of its check in `doctor`. */
  name: string;
  /** The role that runs it. */
  role: string;
  /** The environment variable that holds its path. */
  setting: string;
  /** Returns its version, or throws if it is missing or unsuitable. */
  probe(env: Environment, signal: AbortSignal): Promise<string>;
  /** Matches the message of a pass that failed because of it. */
  symptom: RegExp;
  /** Tells the operator how to fix such a failure. */
  remedy: string;
}

/** Another project's controller, which must not write to the same objects as the controller that replaces it. */
export interface ReplacedController {
  /** The controller in this module that replaces it. */
  controller: Controller;
  /** Its name in messages. */
  name: string;
  /** The name of its Deployment, in any namespace. */
  deployment: string;
  /**
   * A write to the managed or a followed kind that only it makes in its project. Default: the managed kind's status.
   */
  writes?: { kind: Kind; subresource?: 'status' };
  /** Its names in `managedFields`. A Go client that sets none gets the name of its binary. */
  managers: readonly string[];
  /**
   * True if it cannot be stopped separately, and writes the same values as its replacement. `doctor` then accepts its
   * writes while its Deployment runs and may write. Default: false.
   */
  harmless?: boolean;
  /**
   * The name of a ValidatingAdmissionPolicy that stops it by denying that write. If this is set, `doctor` tries the
   * write as its ServiceAccount in a dry run, and accepts any denial by admission control. Default: only RBAC counts.
   */
  policy?: string;
  /** Tells the operator how to stop it. */
  remedy: string;
}
