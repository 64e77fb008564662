import type { RawObject } from '../../activities/kubernetes/client.ts';
import { parseObject } from '../../activities/kubernetes/parse.ts';
import type { ControllerConfig } from '../../resources/controller-config.ts';
import type { Environment } from '../../resources/environment.ts';
import { inNamespaces, inScope, type Scope } from '../../resources/scope.ts';
import { parseSelector } from '../../resources/selector.ts';
import type { DeploymentRecord } from '../../workers/temporal/deployment.ts';
import type { Controller } from '../../workflows/api/controller.ts';
import { manages } from '../../workflows/lifecycle/revision.ts';

/** What the program runs, by its deployment record. Without one: the default controllers, with this shell's settings. */
export class Deployment {
  readonly record: DeploymentRecord | undefined;
  readonly #env: Environment;
  readonly #scope: Scope;

  constructor(record: DeploymentRecord | undefined, env: Environment, temporalNamespace: string) {
    const { namespaces, selector } = record ?? {};
    this.record = record;
    this.#env = env;
    this.#scope = {
      namespaces,
      selector: selector === undefined ? undefined : parseSelector(selector),
      temporalNamespace,
    };
  }

  runs({ name, optIn }: Controller): boolean {
    return this.record ? Object.hasOwn(this.record.controllers, name) : !optIn;
  }

  /** Leaves out those that nobody has opted into, because their objects belong to whatever else runs in the cluster. */
  concerned(controllers: readonly Controller[]): Controller[] {
    return controllers.filter((controller) => !controller.optIn || this.runs(controller));
  }

  configOf(controller: Controller): ControllerConfig {
    const published = this.runs(controller) ? this.record?.controllers[controller.name] : undefined;
    const settings = published ? published.settings : controller.settings?.(this.#env);
    return { settings, missing: [], observeOnly: this.record?.observeOnly };
  }

  /** Like `whyUnmanaged`, but undefined without a record, because the workers' settings may differ from this shell's. */
  whyExcluded(controller: Controller, object: RawObject): string | undefined {
    return this.record && this.whyUnmanaged(controller, object);
  }

  /** Returns why the object gets no workflow, or undefined if it gets one. */
  whyUnmanaged(controller: Controller, object: RawObject): string | undefined {
    const { namespaces, selector } = this.record ?? {};
    if (!this.runs(controller)) return `the deployment does not run the controller ${controller.name}`;
    if (!inNamespaces(this.#scope, object))
      return `the deployment manages only the namespaces ${namespaces?.join(', ')}`;
    if (!inScope(this.#scope, object)) return `the deployment manages only objects with the labels ${selector}`;
    const config = this.configOf(controller);
    try {
      if (!manages(controller, config, parseObject(controller.kind, object)))
        return `the controller ${controller.name} does not select it`;
    } catch {
      // If the controller's code throws, the dispatcher starts a workflow, whose pass reports the error.
    }
    return undefined;
  }
}
