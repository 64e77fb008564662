/** Finds out how an instance stands, and writes nothing. Every write starts from a survey of its own. */
import type { Chart } from '../../../../activities/helm/helm.ts';
import { LiveObjects } from '../../../../activities/helm/live-objects.ts';
import { manifestName } from '../../../../activities/helm/manifest.ts';
import { lastGood, type Revision } from '../../../../activities/helm/revisions.ts';
import { UnconfirmedNotFoundError } from '../../../../activities/kubernetes/discovery.ts';
import { ApiError, isDeleting, parseObject, StaleError, type Call, type KubernetesClient } from '../../../../index.ts';
import type { Found, Release } from '../../decision.ts';
import { Bundle, BundleInstance, INSTALL_NAMESPACE } from '../../kinds.ts';
import { bundleProblem, type FailureReason } from '../../problem.ts';
import { findReleases } from './find-release.ts';
import { drifted, place, type Placed } from './observed-objects.ts';
import { PreconditionError } from './precondition-error.ts';
import { missingSafeguards, type Safeguard } from './safeguards.ts';
import { readSource } from './source.ts';
import { hasObjects, targetOf, type Target } from './target.ts';

const MAX_RELEASE_NAME = 53;
/** For clocks that differ between pods, and for requests that were under way when Helm was killed. */
const LIMIT_MARGIN = 1.1;
/** Of the titles that are shown to people. */
const MAX_TITLES = 20;

/** An instance as a pass read it. */
export interface InstanceRef {
  name: string;
  uid: string;
  generation: number | undefined;
  /** Otherwise only the release is looked at. */
  bundleReady: boolean;
}

export interface ReleaseSettings {
  /** Where Bundles' ConfigMaps are. */
  storageNamespace: string;
  timeLimit: number;
}

export interface ReleaseState {
  found: Found;
  instance: BundleInstance;
  history: Revision[];
  safeguards: Safeguard[];
  /** Present exactly if `found.content` is. */
  work?: Work;
}

export interface Work {
  target: Target;
  objects: LiveObjects;
  placed: Placed[];
  drifted: Placed[];
  /** Empty if the content is deployed already. */
  chart: Chart;
}

export async function readReleaseState(
  api: KubernetesClient,
  settings: ReleaseSettings,
  instanceRef: InstanceRef,
  call: Call,
): Promise<ReleaseState> {
  const { signal } = call;
  const instance = await readInstance(api, instanceRef, signal);
  if (instanceRef.name.length > MAX_RELEASE_NAME) {
    const message = `the name has ${instanceRef.name.length} characters, and a Helm release's has at most ${MAX_RELEASE_NAME}`;
    const found: Found = { exposed: [], problem: { reason: 'InstallFailed', message, remedy: 'person' } };
    return { found, instance, history: [], safeguards: [] };
  }

  const { history, others } = await findReleases(api, instance, signal);
  const safeguards = await missingSafeguards(api, instance, history, call);
  const last = history.at(-1);
  const exposed = safeguards.slice(0, MAX_TITLES).map(({ live }) => manifestName(live));
  let namespace = instance.metadata.annotations?.[INSTALL_NAMESPACE];
  const result = (more?: Pick<Found, 'content' | 'problem'>): ReleaseState => {
    const release = last && stateOf(last, history, namespace, settings);
    return { found: { release, exposed, ...more }, instance, history, safeguards };
  };
  if (!instanceRef.bundleReady || last?.isPending) return result();

  let reason: FailureReason = last ? 'UpgradeFailed' : 'InstallFailed';
  try {
    const bundle = await readBundle(api, instance, signal);
    const target = targetOf(instance, await readSource(api, bundle, settings.storageNamespace, signal));
    namespace = target.namespace;
    checkNamespace(target, last, others, instanceRef.name);
    const released = last?.status === 'deployed' && hasObjects(target, last.objects);
    if (released) reason = 'ReconcileFailed';
    const chart = released ? {} : target.chart();

    const objects = new LiveObjects(api, target.namespace, call);
    const placed = await place(target, { api, objects, instance, released: lastGood(history)?.objects ?? [], signal });
    const work = { target, objects, placed, chart, drifted: released ? await drifted(placed, objects) : [] };
    const titles = work.drifted.slice(0, MAX_TITLES).map(({ manifest }) => manifestName(manifest));
    return { ...result({ content: { digest: target.digest, released, drifted: titles } }), work };
  } catch (error) {
    // One object that cannot be read, say for a webhook that is down, must not keep the CRDs from being guarded.
    if (error instanceof ApiError || error instanceof UnconfirmedNotFoundError) {
      return result({ problem: { reason, message: error.message, remedy: 'retry' } });
    }
    if (!(error instanceof PreconditionError)) throw error;
    return result({ problem: { reason: error.reason ?? reason, message: error.message, remedy: error.remedy } });
  }
}

/** @param namespace The install namespace, if it is known. */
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
  // Anybody can write what looks like a release in a namespace of their own, and undoing it would act on its manifests.
  if (last.namespace !== namespace) return { revision, state: 'failed' };
  if (revision === 1 || status === 'uninstalled') return { revision, state: 'failed', undo: 'discard' };
  return { revision, state: 'failed', undo: lastGood(history) && !last.isRollback ? 'rollBack' : undefined };
}

function checkNamespace({ namespace }: Target, last: Revision | undefined, others: string[], name: string): void {
  if (last && last.namespace !== namespace) {
    const message = `the release is in namespace ${last.namespace}, and cannot move to ${namespace}`;
    throw new PreconditionError(
      `${message}; name the first again, or delete the instance and create it anew`,
      'person',
    );
  }
  if (others.includes(namespace)) {
    throw new PreconditionError(
      `namespace ${namespace} has a Helm release ${name} that is not this instance's`,
      'retry',
    );
  }
}

async function readInstance(api: KubernetesClient, { name, uid, generation }: InstanceRef, signal: AbortSignal) {
  const raw = await api.get(BundleInstance, { name }, signal);
  const reading = raw && parseObject(BundleInstance, raw);
  if (reading && reading.flaw === undefined && !isDeleting(reading.object)) {
    const { metadata } = reading.object;
    if (metadata.uid === uid && metadata.generation === generation) return reading.object;
  }
  throw new StaleError(`BundleInstance ${name} changed during the pass`);
}

async function readBundle(api: KubernetesClient, { spec: { bundleName: name } }: BundleInstance, signal: AbortSignal) {
  const raw = await api.get(Bundle, { name }, signal);
  const reading = raw && parseObject(Bundle, raw);
  if (reading && reading.flaw === undefined && !bundleProblem(name, reading.object)) return reading.object;
  throw new StaleError(`Bundle ${name} changed during the pass`);
}
