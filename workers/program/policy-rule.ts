/** RBAC rules as plain data, so that the chart can resolve their namespaces at install time, and `doctor` later. */
import type { Kind } from '../../resources/kind.ts';

/** A verb of the Kubernetes API. */
export type Verb = 'get' | 'list' | 'watch' | 'create' | 'update' | 'patch' | 'delete' | 'bind' | 'escalate' | '*';

/** A namespace whose name comes from an environment variable. */
export interface NamespaceSetting {
  /** The name of the variable. */
  setting: string;
  /** The namespace to use if the variable is unset. Without a default, the rule then applies in all namespaces. */
  default?: string | undefined;
}

/** The program's own namespace, as `env.ownNamespace()` returns it. */
export const OWN_NAMESPACE: NamespaceSetting = { setting: 'STEWARD_NAMESPACE' };

/** Narrows a rule. By default it covers every object of the kind, in all namespaces. */
export interface RuleOptions {
  /** Covers this subresource instead of the object. */
  subresource?: 'status' | 'finalizers' | undefined;
  /** Covers only this namespace. */
  namespace?: string | NamespaceSetting | undefined;
  /** Covers only the object with this name. */
  name?: string | NamespaceSetting | undefined;
  /** A variable that names one object as `<namespace>/<name>`. The rule covers that object, or nothing if unset. */
  objectSetting?: string;
}

/** An RBAC rule that allows some verbs on one resource. Create one with `allow`. */
export interface PolicyRule extends RuleOptions {
  /** The verbs that are allowed. */
  verbs: Verb[];
  /** The API group, which is empty for the core group. */
  group: string;
  /** The kind's plural. */
  resource: string;
}

/** The rules of one controller, by the name of the role that needs them. */
export type RbacRules = Record<string, readonly PolicyRule[]>;

/** Returns a rule that allows these verbs on a kind. */
export function allow(verbs: Verb[], kind: Pick<Kind, 'group' | 'plural'>, options: RuleOptions = {}): PolicyRule {
  return { verbs, group: kind.group, resource: kind.plural, ...options };
}
