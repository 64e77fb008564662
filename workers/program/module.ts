/** What a program says of the world around it, so that `doctor` can look at that. */
import type { Environment } from '../../resources/environment.ts';
import type { Kind } from '../../resources/kind.ts';
import type { Controller } from '../../workflows/api/controller.ts';

/** Another program, which a role runs. */
export interface RequiredBinary {
  name: string;
  role: string;
  /** The variable that says where it is. */
  setting: string;
  /** Gives its version, or throws if it will not do. */
  probe(env: Environment, signal: AbortSignal): Promise<string>;
  /** Matches the message of a pass that failed for want of it. */
  symptom: RegExp;
  remedy: string;
}

/** The controller that one of ours replaces. */
export interface ReplacedController {
  controller: Controller;
  name: string;
  /** In any namespace. */
  deployment: string;
  /** A write that no other part of upstream makes. The kind is the controller's own, or one that it follows. */
  writes: { kind: Kind; subresource?: 'status' };
  /** Its names in `managedFields`. A Go client that sets none gets the name of its binary. */
  managers: readonly string[];
  /** It cannot be stopped alone, and the two agree on what to write. */
  harmless?: boolean;
  remedy: string;
}
