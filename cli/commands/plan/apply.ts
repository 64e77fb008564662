/**
 * Finds out what `kubectl apply` would make of each document, with the user's own credentials.
 *
 * Guarantees: every request is a read or a dry run. The API server is not sent a manifest that concerns no controller.
 */
import pMap from 'p-map';
import { isKind, isSecret, type Manifest } from '../../../activities/helm/manifest.ts';
import { redact } from '../../../activities/helm/redact.ts';
import { ApiError, hasStatus, isNotFound } from '../../../activities/kubernetes/api-error.ts';
import type { KubernetesClient, RawObject } from '../../../activities/kubernetes/client.ts';
import { fieldChanges, type FieldChange } from '../../../resources/changes.ts';
import { messageOf } from '../../../resources/errors.ts';
import { isRecord } from '../../../resources/json.ts';
import { kindKey, type Kind } from '../../../resources/kind.ts';
import { kindsOf, type Controller } from '../../../workflows/api/controller.ts';
import { CommandError } from '../../client/exit.ts';
import type { Session } from '../../client/session.ts';
import { applyPatchFor, LAST_APPLIED, withLastApplied } from './apply-patch.ts';
import type { Document } from './documents.ts';

/** A namespace that every cluster has. */
const STAND_IN_NAMESPACE = 'default';
const HIDDEN = '(hidden)';

export interface Accepted extends Document {
  result: 'created' | 'configured' | 'unchanged';
  /** The kind as the controllers declare it. */
  kind: Kind;
  before: RawObject | undefined;
  after: RawObject;
  fields: FieldChange[];
  message?: string | undefined;
}

/** `ignored` means that the document concerns no controller. */
export type Applied = Accepted | (Document & { result: 'rejected' | 'ignored'; message?: string | undefined });

export function isChanged(applied: Applied): applied is Accepted {
  return applied.result === 'created' || applied.result === 'configured';
}

export function applyAll(
  session: Session,
  controllers: readonly Controller[],
  documents: readonly Document[],
): Promise<Applied[]> {
  async function applyOne(document: Document, at: number): Promise<Applied> {
    const isItsNamespace = ({ manifest, ref }: Document) =>
      isKind(manifest, '', 'Namespace') && ref.name === document.ref.namespace;
    const namespaceComes = documents.slice(0, at).some(isItsNamespace);
    return session
      .askCluster((api, signal) => apply({ api, signal, namespaceComes }, controllers, document))
      .catch((error: unknown) => {
        if (error instanceof CommandError) throw error;
        return { ...document, result: 'rejected', message: explain(error, document.manifest) };
      });
  }
  return pMap(documents, applyOne, { concurrency: 8 });
}

interface Context {
  api: KubernetesClient;
  signal: AbortSignal;
  /** An earlier document creates the object's namespace if it is missing. */
  namespaceComes: boolean;
}

async function apply(context: Context, controllers: readonly Controller[], document: Document): Promise<Applied> {
  const { api, signal } = context;
  const { served, ref, problem } = document;
  if (problem) throw new Error(problem);
  const kind = controllers.flatMap(kindsOf).find((declared) => kindKey(declared) === kindKey(served));
  if (!kind) return { ...document, result: 'ignored' };
  if (!kind.versions.includes(served.versions[0])) {
    throw new Error(`the controllers read ${kind.kind} only in ${kind.versions.join(' and ')}; convert the manifest`);
  }

  const before = await api.get(served, ref, signal);
  if (!isRelevant(controllers, kind, { ...before?.metadata.labels, ...document.manifest.metadata.labels })) {
    return { ...document, result: 'ignored' };
  }
  const manifest = withLastApplied({ ...document.manifest, metadata: { ...document.manifest.metadata, ...ref } });
  if (!before) {
    const { after, message } = await create(context, served, manifest);
    return { ...document, result: 'created', kind, before, after, fields: shownChanges(manifest, {}, after), message };
  }

  const patch = applyPatchFor(manifest, before);
  const metadata = { ...(isRecord(patch.metadata) && patch.metadata), ...ref };
  const after = await api.dryRun(served, 'PATCH', { ...patch, metadata }, 'Strict', signal);
  const fields = shownChanges(manifest, before, after);
  return { ...document, result: fields.length > 0 ? 'configured' : 'unchanged', kind, before, after, fields };
}

/** Of a kind that is only followed by label, such as ConfigMap, most objects have nothing to do with any controller. */
function isRelevant(controllers: readonly Controller[], kind: Kind, labels: Record<string, string>): boolean {
  return controllers.some(
    ({ kind: own, kinds = [], owns = [], follows = [] }) =>
      [own, ...kinds, ...owns].includes(kind) ||
      follows.some((follow) => follow.kind === kind && (!follow.label || Object.hasOwn(labels, follow.label))),
  );
}

async function create({ api, signal, namespaceComes }: Context, kind: Kind, manifest: Manifest) {
  const { namespace = '', name } = manifest.metadata;
  const send = async (changes?: object): Promise<RawObject> => {
    const metadata = { ...manifest.metadata, resourceVersion: undefined, ...changes };
    const created = await api.dryRun(kind, 'POST', { ...manifest, metadata }, 'Strict', signal);
    const { generateName: _, ...rest }: RawObject['metadata'] & { generateName?: string } = created.metadata;
    return { ...created, metadata: { ...rest, namespace: manifest.metadata.namespace, name, resourceVersion: '' } };
  };
  try {
    return { after: await send() };
  } catch (error) {
    if (!namespaceComes || !isNotFound(error, namespace)) throw error;
  }

  // A dry run creates nothing, so the namespace is still missing.
  const standIn = { namespace: STAND_IN_NAMESPACE };
  const after = await send(standIn).catch((error: unknown) =>
    hasStatus(error, 409) ? send({ ...standIn, name: undefined, generateName: 'plan-' }) : Promise.reject(error),
  );
  return {
    after,
    message: `it was checked in the namespace ${STAND_IN_NAMESPACE}, as ${namespace} does not exist yet`,
  };
}

function shownChanges(manifest: Manifest, before: Partial<RawObject>, after: RawObject): FieldChange[] {
  const contentOf = ({ apiVersion: _, kind: __, metadata, status, ...body }: Partial<RawObject>) => {
    const { labels, annotations: { [LAST_APPLIED]: _record, ...annotations } = {} } = metadata ?? {};
    const { finalizers, ownerReferences } = metadata ?? {};
    // A controller may write the status between the two requests.
    return {
      metadata: { labels, annotations, finalizers, ownerReferences },
      ...body,
      ...('status' in manifest && { status }),
    };
  };
  const fields = fieldChanges(contentOf(before), contentOf(after));
  if (!isSecret(manifest)) return fields;
  const hide = (value: unknown) => (value === undefined ? undefined : HIDDEN);
  return fields.map(({ path, from, to }) => ({ path, from: hide(from), to: hide(to) }));
}

function explain(error: unknown, manifest: Manifest): string {
  const cause = error instanceof Error && error.cause instanceof ApiError ? error.cause : error;
  // The API server's message about an unknown field starts by quoting the whole object.
  const message = messageOf(cause).replace(/^.*strict decoding error: /s, '');
  return isSecret(manifest) ? redact(message, [manifest]) : message;
}
