/**
 * Reads the state of a release: its revisions, the content that it should have, and the live objects. An `inspect` step
 * reports this state, and every write reads it again first.
 *
 * Guarantees: it changes nothing in the cluster. It returns content only if that is complete and no object has another
 * owner. It reports missing safeguards even if the content is unusable.
 * Assumes: a Helm process ends within `timeLimit`, and the pods' clocks differ by less than a tenth of that.
 */
import { StaleError } from '../../resources/errors.ts';
import type { Kind } from '../../resources/kind.ts';
import { isDeleting, type Resource } from '../../resources/object.ts';
import type { Inspection, Release } from '../../resources/release/decision.ts';
import type { FailureReason } from '../../resources/release/problem.ts';
import type { Call } from '../call.ts';
import { LiveObjects } from '../helm/live-objects.ts';
import { manifestName } from '../helm/manifest.ts';
import type { Inherited, ReleaseChange } from '../helm/release-change.ts';
import { lastGood, loadChunks, type Revision } from '../helm/revisions.ts';
import { ApiError } from '../kubernetes/api-error.ts';
import type { KubernetesClient } from '../kubernetes/client.ts';
import { UnconfirmedNotFoundError } from '../kubernetes/discovery.ts';
import { parseObject } from '../kubernetes/parse.ts';
import { findDrift, type Drift } from './drift.ts';
import { PreconditionError } from './failure.ts';
import { observeChange } from './observed-objects.ts';
import { findReleases, type ReleaseOwner } from './ownership.ts';
import { missingSafeguards, type Safeguard } from './safeguards.ts';
import { isReleasedIn, targetOf, upgradeFrom, type Target, type TargetSource } from './target.ts';

export const MAX_RELEASE_NAME = 53;
/** Allows for clock skew between pods, and for requests that were in flight when Helm was killed. */
const LIMIT_MARGIN = 1.1;
/** The most object names that an inspection lists. */
const MAX_NAMES = 20;

/** A release's owner as a pass read it. */
export interface OwnerRef {
  name: string;
  uid: string;
  generation: number | undefined;
}

export interface ReleaseQuery {
  owner: ReleaseOwner;
  /** The install namespace, if it is known without the content. */
  namespace: string | undefined;
  timeLimit: number;
  /** Returns what another installer has left. It is called only until a revision has worked, and before `desired`. */
  inherited?(): Promise<Inherited | undefined>;
  /** Returns what should be installed, or undefined to read only the release. It may throw a `PreconditionError`. */
  desired(history: readonly Revision[]): Promise<TargetSource | undefined>;
}

export interface ReleaseState {
  inspection: Inspection;
  owner: ReleaseOwner;
  history: Revision[];
  /** Absent once a revision has worked. */
  inherited?: Inherited | undefined;
  safeguards: Safeguard[];
  /** Present exactly if `inspection.content` is. */
  prepared?: PreparedContent;
}

export interface PreparedContent extends Drift {
  target: Target;
  objects: LiveObjects;
  change: ReleaseChange;
}

export async function readReleaseState(api: KubernetesClient, query: ReleaseQuery, call: Call): Promise<ReleaseState> {
  const [{ owner }, { signal }] = [query, call];
  const { name } = owner.resource.metadata;
  if (name.length > MAX_RELEASE_NAME) {
    const message = `the name has ${name.length} characters, and a Helm release's name can have at most ${MAX_RELEASE_NAME}`;
    const inspection: Inspection = { exposed: [], problem: { reason: 'InstallFailed', message, remedy: 'person' } };
    return { inspection, owner, history: [], safeguards: [] };
  }

  const { history, others } = await findReleases(api, owner, signal);
  await loadChunks(api, history, signal);
  const safeguards = await missingSafeguards(api, owner, history, call);
  const last = history.at(-1);
  const inherited = lastGood(history) ? undefined : await query.inherited?.();
  const exposed = safeguards.slice(0, MAX_NAMES).map(({ live }) => manifestName(live));
  let { namespace } = query;
  const result = (more?: Pick<Inspection, 'content' | 'upgrade' | 'problem'>): ReleaseState => {
    const release = last && stateOf(last, history, namespace, query.timeLimit);
    return { inspection: { release, exposed, ...more }, owner, history, inherited, safeguards };
  };
  if (last?.isPending) return result();

  let reason: FailureReason = last ? 'UpgradeFailed' : 'InstallFailed';
  try {
    const source = await query.desired(history);
    if (!source) return result();
    const target = targetOf(owner, source);
    namespace = target.namespace;
    checkNamespace(target, last, others, owner);
    const released = last?.status === 'deployed' && isReleasedIn(last, target);
    if (released) reason = 'ReconcileFailed';

    const objects = new LiveObjects(api, target.namespace, call, owner.account);
    const change = await observeChange(target, { api, objects, owner, history, inherited, signal });
    const drift = released ? await findDrift(change, objects, api.observeOnly) : { drifted: [], undecided: [] };
    const drifted = drift.drifted.slice(0, MAX_NAMES).map(({ manifest }) => manifestName(manifest));
    const content = {
      digest: target.digest,
      released,
      drifted,
      ...(drift.undecided.length > 0 && { undecided: true }),
    };
    const prepared = { target, objects, change, ...drift };
    const installed = released ? undefined : lastGood(history);
    const upgrade = installed && upgradeFrom(installed, target);
    return { ...result({ content, upgrade }), prepared };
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
function stateOf(last: Revision, history: Revision[], namespace: string | undefined, timeLimit: number): Release {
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

function checkNamespace(
  { namespace }: Target,
  last: Revision | undefined,
  others: string[],
  owner: ReleaseOwner,
): void {
  const { kind, metadata } = owner.resource;
  if (last && last.namespace !== namespace) {
    const message = `the release is in namespace ${last.namespace}, and cannot move to ${namespace}`;
    throw new PreconditionError(`${message}; change the namespace back, or delete and recreate the ${kind}`, 'person');
  }
  if (others.includes(namespace)) {
    const message = `namespace ${namespace} has a Helm release ${metadata.name} that is not this ${kind}'s`;
    throw new PreconditionError(message, 'retry');
  }
}

/** Throws a `StaleError` if the owner has changed since the pass read it. */
export async function readOwner<Body>(
  api: KubernetesClient,
  kind: Kind<Body>,
  { name, uid, generation }: OwnerRef,
  call: Call,
): Promise<Resource<Body>> {
  const parsed = await readObject(api, kind, name, call);
  if (parsed && parsed.flaw === undefined && !isDeleting(parsed.object)) {
    const { metadata } = parsed.object;
    if (metadata.uid === uid && metadata.generation === generation) return parsed.object;
  }
  throw new StaleError(`${kind.kind} ${name} changed during the pass`);
}

/** During `plan -f`, this returns the object as the manifests would leave it. */
export async function readObject<Body>(
  api: KubernetesClient,
  kind: Kind<Body>,
  name: string,
  { manifests, signal }: Call,
) {
  const applied = manifests?.get(kind, { name });
  if (applied) return applied;
  const raw = await api.get(kind, { name }, signal);
  return raw && parseObject(kind, raw);
}
