/** Reads a target's objects from the cluster, and checks them for other owners. */
import { deepEqual } from '../../resources/json.ts';
import { fieldsOf } from '../helm/field-rules.ts';
import { unknownKind, type LiveObject, type LiveObjects } from '../helm/live-objects.ts';
import { defines, deletesItself, manifestName, servedVersionsOf, type Manifest } from '../helm/manifest.ts';
import { merge } from '../helm/merge.ts';
import { readChange, type Inherited, type ObjectChange, type ReleaseChange } from '../helm/release-change.ts';
import type { Revision } from '../helm/revisions.ts';
import type { KubernetesClient } from '../kubernetes/client.ts';
import { PreconditionError } from './failure.ts';
import { ownerOf, type ReleaseOwner } from './ownership.ts';
import type { Target } from './target.ts';

interface Context {
  api: KubernetesClient;
  objects: LiveObjects;
  owner: ReleaseOwner;
  history: readonly Revision[];
  inherited: Inherited | undefined;
  signal: AbortSignal;
}

/**
 * Returns a change in which each existing object belongs to the release or can be adopted. Throws a
 * `PreconditionError` if the cluster lacks a kind, or if an object has another owner.
 */
export async function observeChange(target: Target, context: Context): Promise<ReleaseChange> {
  const { api, objects, owner, history, inherited, signal } = context;
  for (const manifest of target.objects) await checkKind(manifest, target, objects);

  const change = await readChange(history, target.objects, objects, inherited);
  for (const { live, released } of change.applied) {
    if (!live) continue;
    const found = ownerOf(live, owner, released !== undefined);
    if (found.type === 'other') throw new PreconditionError(`${manifestName(live)} ${found.why}`, 'retry');
    if (found.type === 'sibling' && (await api.get(owner.kind, found, signal))) {
      throw new PreconditionError(`${manifestName(live)} belongs to ${owner.kind.kind} ${found.name}`, 'retry');
    }
  }

  for (const one of change.applied) checkJobIsGone(one);
  for (const { live, released } of change.dropped) if (released) checkDeletable(live, owner);
  const dropped = change.dropped.filter(
    ({ live, released }) => released || ownerOf(live, owner, false).type === 'self',
  );
  return { ...change, dropped };
}

async function checkKind(manifest: Manifest, target: Target, objects: LiveObjects): Promise<void> {
  const crd = target.objects.find((other) => defines(other, manifest));
  if (crd) {
    if (servedVersionsOf(crd).includes(manifest.apiVersion)) return;
    const message = `${manifestName(manifest)} is in ${manifest.apiVersion}, which the bundle's own CRD does not serve`;
    throw new PreconditionError(message, 'person');
  }
  const served = await objects.servedVersion(manifest);
  if (served !== manifest.apiVersion) throw new PreconditionError(unknownKind(manifest, served), 'retry');
}

/** A Job's template is immutable. If the Job has a TTL, that obstacle goes away by itself. */
function checkJobIsGone({ manifest, previous, live }: ObjectChange): void {
  if (!live || !deletesItself(live) || !deletesItself(manifest)) return;
  const templateOf = (job: Manifest) => fieldsOf(job.spec).get('template');
  if (deepEqual(templateOf(merge(live, manifest, previous)), templateOf(live))) return;
  const remedy = 'wait until its TTL has passed, or delete it';
  throw new PreconditionError(`${manifestName(live)} still exists with another template; ${remedy}`, 'retry');
}

/** Helm deletes by name every object that the new revision lacks, even one that now has another owner. */
function checkDeletable(live: LiveObject, owner: ReleaseOwner): void {
  const found = ownerOf(live, owner, true);
  if (found.type !== 'other') return;
  const remedy = 'annotate it helm.sh/resource-policy=keep';
  throw new PreconditionError(`the upgrade would delete ${manifestName(live)}, which ${found.why}; ${remedy}`, 'retry');
}
