import { CustomResourceDefinition } from '../../../activities/kubernetes/kinds.ts';
import { print } from '../../../cli/client/output.ts';
import { deepEqual } from '../../../resources/json.ts';
import type { Kubernetes } from '../stack/kubernetes.ts';

interface Crd {
  metadata: { name: string };
  spec: { group: string; names: { kind: string } };
}

/** Keeps a running cluster's CRDs equal to a program's. It deletes none, because that would delete the user's objects. */
export class AppliedCrds {
  readonly #kubernetes: Kubernetes;
  #applied: readonly object[] = [];

  constructor(kubernetes: Kubernetes) {
    this.#kubernetes = kubernetes;
  }

  async apply(crds: readonly object[], signal: AbortSignal): Promise<void> {
    const { api, applyCrds, controllerManager } = this.#kubernetes;
    const live = await api.list<Crd>(CustomResourceDefinition, {}, signal);
    const isNew = (crd: Crd) => !live.some(({ metadata }) => metadata.name === crd.metadata.name);
    const changed = (crds as Crd[]).filter((crd) => isNew(crd) || !this.#applied.some((one) => deepEqual(one, crd)));
    if (changed.length === 0) return;
    for (const crd of changed) rejectRename(crd, live);

    // If only some of them are accepted, all must be applied again.
    this.#applied = [];
    await applyCrds(changed, signal);
    this.#applied = crds;
    for (const { metadata } of changed) print(`Applied the CRD ${metadata.name}`);
    if (!changed.some(isNew)) return;
    // The garbage collector would notice a new kind only at its next discovery, up to 30 s later.
    await controllerManager.stop();
    controllerManager.spawn();
  }
}

/** The API server would store a second CRD for a kind, but never serve it. */
function rejectRename({ metadata, spec }: Crd, live: readonly Crd[]): void {
  const { group, names } = spec;
  const other = live.find((one) => one.spec.group === group && one.spec.names.kind === names.kind)?.metadata.name;
  if (other === undefined || other === metadata.name) return;
  const fix = `change the plural back, or delete the old CRD and its objects with "kubectl delete crd ${other}"`;
  throw new Error(`the sandbox already serves ${names.kind} as ${other}, and not as ${metadata.name}: ${fix}`);
}
