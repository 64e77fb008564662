/**
 * Watches the objects that extensions have installed, and starts a pass when one has drifted or an operator's
 * availability has changed. It runs in the `helm` role, because no other role may read objects of every kind.
 *
 * Guarantees: it only reads. It wakes an extension only if a pass would have something to do.
 * Assumes: a poll follows, in case an event or a signal is lost.
 */
import PQueue from 'p-queue';
import { LiveObjects } from '../../../../activities/helm/live-objects.ts';
import { isCrd, manifestName } from '../../../../activities/helm/manifest.ts';
import { findCondition, isDeleting, messageOf, parseObject, SECOND } from '../../../../index.ts';
import type { Call, Kind, ProviderHost, Resource, Store } from '../../../../index.ts';
import { pause } from '../../../../lib/async.ts';
import { clusterExtension } from '../../cluster-extension.controller.ts';
import { ClusterExtension, OWNER_KIND, OWNER_NAME } from '../../kinds.ts';
import { availableState } from '../../status.ts';
import { readAvailability } from './availability.ts';
import { readExtensionState, type ExtensionState, type ReleaseContext } from './state.ts';

/** Changes come in bursts, so a check waits a moment for the rest. */
const SETTLE = 100;
/** The least time between two checks of one extension, in case an operator keeps writing to one of its objects. */
const GAP = SECOND;
const RETRY = 5 * SECOND;
const CONCURRENCY = 4;

export class ObjectWatcher {
  readonly #host: ProviderHost;
  readonly #context: ReleaseContext;
  readonly #call: Call;
  readonly #watched = new Set<string>();
  readonly #checks = new PQueue({ concurrency: CONCURRENCY });
  /** The extensions that are being checked, each with whether it has changed again since that check began. */
  readonly #due = new Map<string, boolean>();

  constructor(host: ProviderHost, context: ReleaseContext, signal: AbortSignal) {
    this.#host = host;
    this.#context = context;
    this.#call = { signal, writeSignal: signal, checkDeadline() {}, checkpoint() {}, lastCheckpoint: undefined };
  }

  /** The extensions lead to the other kinds. A change of one counts too, as a pass may have written an outdated status. */
  run(): Promise<void> {
    return this.#watch(ClusterExtension, undefined, ({ metadata }) => metadata.name);
  }

  #watch(kind: Kind, labelSelector: string | undefined, ownerOf: (object: Resource) => string | undefined) {
    const seen = new Map<string, { owner: string | undefined; version: string }>();
    const store: Store = {
      put: ({ object }) => {
        const { namespace, name, resourceVersion: version } = object.metadata;
        const [key, owner] = [namespace ? `${namespace}/${name}` : name, ownerOf(object)];
        const before = seen.get(key);
        seen.set(key, { owner, version });
        if (before?.version !== version) for (const one of [before?.owner, owner]) this.#changed(one);
      },
      remove: (key) => {
        this.#changed(seen.get(key)?.owner);
        seen.delete(key);
      },
      keys: () => seen.keys(),
    };
    const options = { controller: clusterExtension.name, owner: 'drift detector', signal: this.#call.signal };
    return this.#host.watch({ kind, labelSelector, store }, { ...options, onListed() {} });
  }

  #changed(name: string | undefined): void {
    if (name === undefined) return;
    const isBusy = this.#due.has(name);
    this.#due.set(name, true);
    if (!isBusy) void this.#keepChecking(name);
  }

  async #keepChecking(name: string): Promise<void> {
    const { signal } = this.#call;
    for (await pause(SETTLE, signal); this.#due.get(name) && !signal.aborted; await pause(GAP, signal)) {
      await this.#checks
        .add(() => this.#check(name))
        .catch((error: unknown) => {
          this.#host.log.debug({ extension: name, error: messageOf(error) }, 'could not check for drift');
          this.#due.set(name, true);
          return pause(RETRY, signal);
        });
    }
    this.#due.delete(name);
  }

  async #check(name: string): Promise<void> {
    this.#due.set(name, false);
    const { api } = this.#context;
    const raw = await api.get(ClusterExtension, { name }, this.#call.signal);
    const parsed = raw && parseObject(ClusterExtension, raw);
    if (!parsed || parsed.flaw !== undefined || isDeleting(parsed.object)) return;

    const state = await readExtensionState(this.#context, parsed.object, undefined, this.#call);
    // While a revision is applied, its changes look like drift.
    if (state.inspection.release?.state === 'pending') return void this.#due.set(name, true);
    if (!state.installed) return;

    const objects = new LiveObjects(api, parsed.object.spec.namespace, this.#call);
    await this.#watchKindsOf(state, objects);
    const cause = await causeOfPass(state, objects);
    if (cause) await this.#host.wake(clusterExtension.name, { name }, cause);
  }

  async #watchKindsOf({ released }: ExtensionState, objects: LiveObjects): Promise<void> {
    for (const manifest of released) {
      const id = `${manifest.apiVersion} ${manifest.kind}`;
      if (this.#watched.has(id) || !(await objects.serves(manifest))) continue;
      const [kind] = await objects.locate(manifest);
      // Another check may have got here first.
      if (this.#watched.has(id)) continue;
      this.#watched.add(id);
      const selector = `${OWNER_KIND}=${ClusterExtension.kind}`;
      void this.#watch({ ...kind, labels: [OWNER_NAME] }, selector, ({ metadata }) => metadata.labels?.[OWNER_NAME]);
    }
  }
}

async function causeOfPass(state: ExtensionState, objects: LiveObjects): Promise<string | undefined> {
  const { extension, inspection, installed, released, safeguards } = state;
  // A release's Secret lacks its owner for a moment after each run of Helm, so only CRDs count here.
  const exposed = safeguards.flatMap(({ live }) => (isCrd(live) ? manifestName(live) : []));
  const [drifted] = [...exposed, ...(inspection.content?.drifted ?? [])];
  if (drifted) return `${drifted} drifted`;

  const conditions = extension.status?.conditions;
  if (inspection.problem && findCondition(conditions, 'Progressing')?.reason === 'Succeeded')
    return 'an object changed';
  const now = availableState(installed && (await readAvailability(released, objects)));
  const reported = findCondition(conditions, 'Available');
  // Without the condition, the first pass is still running.
  return reported && reported.message !== now.message ? 'availability changed' : undefined;
}
