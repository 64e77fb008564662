/**
 * Applies a revision without Helm, where Helm would apply it wrongly or could not store it. The revision goes through
 * the same statuses in the same Secrets as one of Helm's, so that either can follow or undo the other's revisions.
 *
 * Guarantees: the pending revision is stored before any object is written, and only one writer can store it. No write is
 * sent after the time limit. An upgrade stops at the first failure, and deletes objects only after all else has worked.
 * Assumes: the release's namespace exists, and the caller redacts an error before it leaves the activity.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import { formatDuration } from '../../resources/duration.ts';
import { messageOf, StaleError } from '../../resources/errors.ts';
import type { Ref } from '../../resources/object.ts';
import type { Call } from '../call.ts';
import { hasStatus } from '../kubernetes/api-error.ts';
import type { KubernetesClient } from '../kubernetes/client.ts';
import { UnconfirmedNotFoundError } from '../kubernetes/discovery.ts';
import { LiveObjects, type LiveObject } from './live-objects.ts';
import { defines, inInstallOrder, manifestName } from './manifest.ts';
import type { ObjectChange, ReleaseChange } from './release-change.ts';
import { PendingRevision, type RevisionDraft } from './revision-writer.ts';

/** A conflict, or a CRD that has not taken effect yet, is over within moments. */
const RETRIES = { attempts: 5, delay: 100 };

export interface DirectApply {
  draft: RevisionDraft;
  change: ReleaseChange;
  /** Whether an object that has appeared since the change was read belongs to the release. */
  owns(this: void, live: LiveObject): boolean;
  /** The ServiceAccount to write the objects as. The revision is always stored as this process. */
  account?: Ref | undefined;
  /** In milliseconds. After this time, another pass may take the revision for abandoned. */
  timeLimit: number;
}

export async function applyDirectly(api: KubernetesClient, request: DirectApply, call: Call): Promise<void> {
  const { draft, timeLimit } = request;
  call.checkDeadline();
  const limit = AbortSignal.timeout(timeLimit);
  const [signal, writeSignal] = [AbortSignal.any([call.signal, limit]), AbortSignal.any([call.writeSignal, limit])];
  const limited: Call = { ...call, signal, writeSignal, checkDeadline: () => signal.throwIfAborted() };

  const revision = await PendingRevision.create(api, draft, writeSignal);
  try {
    await revision.storeChunks(writeSignal);
    await writeObjects(request, new LiveObjects(api, draft.namespace, limited, request.account), signal);
  } catch (cause) {
    const late = `the release was stopped after ${formatDuration(timeLimit)}, the limit set by STEWARD_HELM_TIMEOUT`;
    const error = limit.aborted ? new Error(late) : cause;
    await revision.fail(messageOf(error));
    throw error;
  }
  await revision.succeed();
}

async function writeObjects({ draft, change, owns }: DirectApply, objects: LiveObjects, signal: AbortSignal) {
  /** Returns undefined if the object is gone. */
  async function reread({ manifest, live: seen }: ObjectChange): Promise<LiveObject | undefined> {
    const live = await objects.get(manifest);
    if (!live || live.metadata.uid === seen?.metadata.uid || owns(live)) return live;
    throw new StaleError(`${manifestName(live)} was created by somebody else during the pass`);
  }

  async function put(one: ObjectChange): Promise<void> {
    await objects.awaitKind(one.manifest);
    await objects.put(await reread(one), one.manifest, one.previous);
  }

  async function remove(one: ObjectChange): Promise<void> {
    const live = await reread(one);
    if (live) await objects.delete(live);
  }

  async function withRetries(write: typeof put, one: ObjectChange): Promise<void> {
    const followsCrd = draft.objects.some((crd) => defines(crd, one.manifest));
    for (let attempt = 1; ; attempt++) {
      try {
        return await write(one);
      } catch (error) {
        const isLag = error instanceof UnconfirmedNotFoundError || (followsCrd && hasStatus(error, 422));
        if (attempt === RETRIES.attempts || !(isLag || hasStatus(error, 409))) throw error;
        await sleep(RETRIES.delay * attempt, undefined, { signal });
        objects.forgetKinds();
      }
    }
  }

  const writes = [
    ...inInstallOrder(change.applied).map((one) => () => withRetries(put, one)),
    ...inInstallOrder(change.dropped)
      .reverse()
      .map((one) => () => withRetries(remove, one)),
  ];
  const failures: unknown[] = [];
  for (const write of writes) {
    await write().catch((error: unknown) => failures.push(error));
    // A rollback restores as much as it can.
    if (failures.length > 0 && (draft.verb !== 'rollback' || signal.aborted)) break;
  }
  if (failures.length > 0) throw failures[0];
}
