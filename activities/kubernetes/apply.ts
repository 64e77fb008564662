/**
 * Server-side apply for a pass, in two steps: a read that compares, and a write that follows only if something differs.
 *
 * Guarantees: an object that belongs to somebody else never gets the resource as its owner. The write succeeds only if
 * the object is as the comparison found it. No value of a Secret is returned.
 * Assumes: only one resource's workflow uses a field manager.
 */
import { BlockedError, notDone, StaleError } from '../../resources/errors.ts';
import { deepEqual } from '../../resources/json.ts';
import type { Kind } from '../../resources/kind.ts';
import { controllerOf, displayName, type Draft, type ParsedObject } from '../../resources/object.ts';
import type { SecretValue } from '../../resources/secret.ts';
import type { Call } from '../call.ts';
import { hasStatus } from './api-error.ts';
import type { KubernetesClient, RawObject } from './client.ts';
import { retryOnConflict } from './guarded-write.ts';
import { isBuiltInGroup } from './kinds.ts';
import { fieldsAppliedBy, isAppliedAlready, managedFieldsOf, type Equality } from './managed-fields.ts';
import { parseWithDigest } from './parse.ts';
import { isSameQuantity } from './quantity.ts';
import { resolveData } from './secrets.ts';

export interface Application {
  draft: Draft;
  manager: string;
  /** Set if the draft has an owner reference to the pass's object. `adopt` allows for an object that has no owner. */
  owner?: { uid: string; adopt: boolean } | undefined;
  /** What the `data` of a Secret is made from. */
  values?: Record<string, SecretValue> | undefined;
}

export interface Comparison {
  /** Absent if the object does not exist. */
  live?: ParsedObject | undefined;
  differs: boolean;
  /** The object as the apply would leave it. It is set only in a preview. */
  planned?: ParsedObject | undefined;
  /** Set if there was no dry run, and the difference may be one that the API server makes to every apply. */
  undecided?: boolean;
}

/** An apply cannot require that its object does not exist. It conflicts with this version, though, if it does. */
const NO_SUCH_VERSION = '1';

export function compare(
  api: KubernetesClient,
  kind: Kind,
  { preview, ...application }: Application & { preview: boolean },
  call: Call,
): Promise<Comparison> {
  const { manager } = application;
  return retryOnConflict(async () => {
    const raw = await api.get(kind, application.draft.metadata, call.signal);
    const draft = await prepare(api, kind, application, raw, call);
    if (!raw) return { differs: true };
    const live = parseWithDigest(kind, raw);
    if (isAppliedAlready(manager, draft, raw)) return { live, differs: false };

    if (preview && api.observeOnly) return { live, ...compareByReading(kind, manager, draft, raw) };

    const planned = await api
      .apply(kind, withPreconditions(draft, raw), { manager, dryRun: true, signal: call.signal })
      // A role that may not patch may not send a dry run either, and that must not end a plan.
      .catch((error: unknown) => (preview && hasStatus(error, 403) ? undefined : Promise.reject(error)));
    if (!planned) return { live, ...compareByReading(kind, manager, draft, raw) };
    const differs = !deepEqual(withoutTimes(raw), withoutTimes(planned));
    return { live, differs, planned: preview ? parseWithDigest(kind, planned) : undefined };
  });
}

/** If the manager still owns exactly the draft's fields, either the draft has new values or admission changed them. */
function compareByReading(kind: Kind, manager: string, draft: Draft, live: RawObject): Omit<Comparison, 'live'> {
  const isStoredAs: Equality = (wanted, stored, path) =>
    deepEqual(wanted, stored) ||
    (stored === undefined && (!wanted || deepEqual(wanted, []) || deepEqual(wanted, {}))) ||
    (isBuiltInGroup(kind.group) && isSameQuantity(path, wanted, stored));
  if (isAppliedAlready(manager, draft, live, isStoredAs)) return { differs: false };
  return { differs: true, undecided: isAppliedAlready(manager, draft, live, () => true) };
}

/** @param input.digest The digest of the object that the comparison found, if it found one. */
export function apply(
  api: KubernetesClient,
  kind: Kind,
  { digest, ...application }: Application & { digest?: string | undefined },
  call: Call,
): Promise<ParsedObject> {
  const {
    manager,
    draft: { metadata },
  } = application;
  return retryOnConflict(async () => {
    const raw = await api.get(kind, metadata, call.signal);
    if ((raw && parseWithDigest(kind, raw).digest) !== digest) {
      throw notDone(new StaleError(`${displayName(kind, metadata)} changed before it was applied`));
    }
    const draft = withPreconditions(await prepare(api, kind, application, raw, call), raw);
    call.checkDeadline();
    return parseWithDigest(kind, await api.apply(kind, draft, { manager, signal: call.writeSignal }));
  });
}

/** Returns the whole draft, or throws if it must not be applied to the live object. */
async function prepare(
  api: KubernetesClient,
  kind: Kind,
  application: Application,
  live: RawObject | undefined,
  call: Call,
) {
  const { draft, values } = application;
  if (live) assertMayOwn(kind, application, live);
  if (!values || Object.keys(values).length === 0) return draft;
  return { ...draft, data: await resolveData(api, { namespace: draft.metadata.namespace, values, live }, call) };
}

/** Owning an object means deleting it with its owner, so a name that a user has chosen must not be enough. */
function assertMayOwn(kind: Kind, { owner, manager }: Application, live: RawObject): void {
  const current = controllerOf(live);
  if (!owner || current?.uid === owner.uid) return;
  // The manager is named after the resource, so this also holds for what an earlier object of that name has left.
  const ourFields = fieldsAppliedBy(manager, live);
  if (!current && (ourFields ?? owner.adopt)) return;
  const ourOwnerReferences = ourFields?.['f:metadata']?.['f:ownerReferences'];
  if (current && ourOwnerReferences?.[`k:{"uid":"${current.uid}"}`]) return;
  const whose = current ? `belongs to ${current.kind} ${current.name}` : 'was not created by this resource';
  throw notDone(new BlockedError('NotOwned', `${displayName(kind, live.metadata)} already exists, and ${whose}`));
}

function withPreconditions(draft: Draft, live: RawObject | undefined): Draft {
  const preconditions = { uid: live?.metadata.uid, resourceVersion: live?.metadata.resourceVersion ?? NO_SUCH_VERSION };
  return { ...draft, metadata: { ...draft.metadata, ...preconditions } };
}

function withoutTimes(object: RawObject): object {
  const managedFields = managedFieldsOf(object).map((entry) => ({ ...entry, time: undefined }));
  const byManager = Object.groupBy(managedFields, ({ manager, operation, subresource }) =>
    [manager, operation, subresource].join(),
  );
  return { ...object, metadata: { ...object.metadata, managedFields: byManager } };
}
