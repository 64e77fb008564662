/**
 * Reads the state of a BundleInstance: its Helm release, its Bundle's content and the live objects. The `inspect` step
 * reports this state, and every write reads it again first.
 *
 * Guarantees: it changes nothing in the cluster. It returns content only if the Bundle's ConfigMaps are complete and no
 * object has another owner. It reports missing safeguards even if the content is unusable. It throws a `StaleError` if
 * the instance has changed since the pass read it.
 * Assumes: a Helm process ends within `timeLimit`, and the pods' clocks differ by less than a tenth of that.
 */
import { LiveObjects } from '../../../../activities/helm/live-objects.ts';
import { manifestName } from '../../../../activities/helm/manifest.ts';
import type { ObjectChange, ReleaseChange } from '../../../../activities/helm/release-change.ts';
import { lastGood, loadChunks, type Revision } from '../../../../activities/helm/revisions.ts';
import { UnconfirmedNotFoundError } from '../../../../activities/kubernetes/discovery.ts';
import { ApiError, isDeleting, parseObject, StaleError } from '../../../../index.ts';
import type { Call, Kind, KubernetesClient } from '../../../../index.ts';
import type { Inspection, Release } from '../../decision.ts';
import { Bundle, BundleInstance, INSTALL_NAMESPACE } from '../../kinds.ts';
import { bundleProblem, type FailureReason } from '../../problem.ts';
import { PreconditionError } from './failure.ts';
import { findDrifted, observeChange } from './observed-objects.ts';
import { findReleases } from './ownership.ts';
import { missingSafeguards, type Safeguard } from './safeguards.ts';
import { readSource } from './source.ts';
import { hasObjects, targetOf, upgradeFrom, type Target } from './target.ts';

const MAX_RELEASE_NAME = 53;
/** Allows for clock skew between pods, and for requests that were in flight when Helm was killed. */
const LIMIT_MARGIN = 1.1;
/** The most object names that an inspection lists. */
const MAX_NAMES = 20;

/** An instance as a pass read it. */
export interface InstanceRef {
  name: string;
  uid: string;
  generation: number | undefined;
  /** If this is false, only the release is read, and not the Bundle. */
  bundleReady: boolean;
}

export interface ReleaseSettings {
  /** The namespace of the Bundles' ConfigMaps. */
  storageNamespace: string;
  timeLimit: number;
}

export interface ReleaseState {
  inspection: Inspection;
  instance: BundleInstance;
  history: Revision[];
  safeguards: Safeguard[];
  /** Present exactly if `inspection.content` is. */
  prepared?: PreparedContent;
}

export interface PreparedContent {
  target: Target;
  objects: LiveObjects;
  change: ReleaseChange;
  drifted: ObjectChange[];
}

export async function readReleaseState(
  api: KubernetesClient,
  settings: ReleaseSettings,
  instanceRef: InstanceRef,
  call: Call,
): Promise<ReleaseState> {
  const { signal } = call;
  const instance = await readInstance(api, instanceRef, call);
  if (instanceRef.name.length > MAX_RELEASE_NAME) {
    const message = `the name has ${instanceRef.name.length} characters, and a Helm release's name can have at most ${MAX_RELEASE_NAME}`;
    const inspection: Inspection = { exposed: [], problem: { reason: 'InstallFailed', message, remedy: 'person' } };
    return { inspection, instance, history: [], safeguards: [] };
  }

  const { history, others } = await findReleases(api, instance, signal);
  await loadChunks(api, history, signal);
  const safeguards = await missingSafeguards(api, instance, history, call);
  const last = history.at(-1);
  const exposed = safeguards.slice(0, MAX_NAMES).map(({ live }) => manifestName(live));
  let namespace = instance.metadata.annotations?.[INSTALL_NAMESPACE];
  const result = (more?: Pick<Inspection, 'content' | 'upgrade' | 'problem'>): ReleaseState => {
    const release = last && stateOf(last, history, namespace, settings);
    return { inspection: { release, exposed, ...more }, instance, history, safeguards };
  };
  if (!instanceRef.bundleReady || last?.isPending) return result();

  let reason: FailureReason = last ? 'UpgradeFailed' : 'InstallFailed';
  try {
    const bundle = await readBundle(api, instance, call);
    const target = targetOf(instance, await readSource(api, bundle, settings.storageNamespace, signal));
    namespace = target.namespace;
    checkNamespace(target, last, others, instanceRef.name);
    const released = last?.status === 'deployed' && hasObjects(target, last.objects);
    if (released) reason = 'ReconcileFailed';

    const objects = new LiveObjects(api, target.namespace, call);
    const change = await observeChange(target, { api, objects, instance, history, signal });
    const drifted = released ? await findDrifted(change, objects) : [];
    const names = drifted.slice(0, MAX_NAMES).map(({ manifest }) => manifestName(manifest));
    const prepared = { target, objects, change, drifted };
    const installed = released ? undefined : lastGood(history);
    const upgrade = installed && upgradeFrom(installed, target);
    return { ...result({ content: { digest: target.digest, released, drifted: names }, upgrade }), prepared };
  } catch (error) {
    // An object that cannot be read, for example because a webhook is down, must not stop the safeguards.
    if (error instanceof ApiError || error instanceof UnconfirmedNotFoundError) {
      return result({ problem: { reason, message: error.message, remedy: 'retry' } });
    }
    if (!(error instanceof PreconditionError)) throw error;
    return result({ problem: { reason: error.reason ?? reason, message: error.message, remedy: error.remedy } });
  }
}

/** `namespace` is the install namespace, if it is known. */
function stateOf(
  last: Revision,
  history: Revision[],
  namespace: string | undefined,
  { timeLimit }: ReleaseSettings,
): Release {
  const { number: revision, status } = last;
  if (status === 'deployed') return { revision, state: 'deployed' };
  if (last.isPending) {
    const expiresIn = Math.ceil(last.startedAt + timeLimit * LIMIT_MARGIN - Date.now());
    return { revision, state: 'pending', status, expiresIn };
  }
  // A tenant can forge a release in their own namespace, and undoing that release would act on its manifests.
  if (last.namespace !== namespace) return { revision, state: 'failed' };
  if (revision === 1 || status === 'uninstalled') return { revision, state: 'failed', undo: 'discard' };
  return { revision, state: 'failed', undo: lastGood(history) && !last.isRollback ? 'rollBack' : undefined };
}

function checkNamespace({ namespace }: Target, last: Revision | undefined, others: string[], name: string): void {
  if (last && last.namespace !== namespace) {
    const message = `the release is in namespace ${last.namespace}, and cannot move to ${namespace}`;
    throw new PreconditionError(`${message}; change the namespace back, or delete and recreate the instance`, 'person');
  }
  if (others.includes(namespace)) {
    const message = `namespace ${namespace} has a Helm release ${name} that is not this instance's`;
    throw new PreconditionError(message, 'retry');
  }
}

async function readInstance(api: KubernetesClient, { name, uid, generation }: InstanceRef, call: Call) {
  const parsed = await readObject(api, BundleInstance, name, call);
  if (parsed && parsed.flaw === undefined && !isDeleting(parsed.object)) {
    const { metadata } = parsed.object;
    if (metadata.uid === uid && metadata.generation === generation) return parsed.object;
  }
  throw new StaleError(`BundleInstance ${name} changed during the pass`);
}

async function readBundle(api: KubernetesClient, { spec: { bundleName: name } }: BundleInstance, call: Call) {
  const parsed = await readObject(api, Bundle, name, call);
  if (parsed && parsed.flaw === undefined && !bundleProblem(name, parsed.object)) return parsed.object;
  throw new StaleError(`Bundle ${name} changed during the pass`);
}

async function readObject<Body>(api: KubernetesClient, kind: Kind<Body>, name: string, { manifests, signal }: Call) {
  const applied = manifests?.get(kind, { name });
  if (applied) return applied;
  const raw = await api.get(kind, { name }, signal);
  return raw && parseObject(kind, raw);
}
