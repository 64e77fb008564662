/** Looks for the two signs of an upstream controller: its Deployment, and its name in `managedFields`. */
import { isAllowed } from '../../../activities/kubernetes/access.ts';
import { hasStatus } from '../../../activities/kubernetes/api-error.ts';
import type { KubernetesClient } from '../../../activities/kubernetes/client.ts';
import { parseObject } from '../../../activities/kubernetes/parse.ts';
import { MINUTE } from '../../../resources/duration.ts';
import { displayName, keyOf, type Ref, type Resource } from '../../../resources/object.ts';
import type { Replacement } from '../../../workers/program/program.ts';
import { watchesOf } from '../../../workflows/api/controller.ts';
import { manages } from '../../../workflows/lifecycle/revision.ts';
import { flatMapObjects } from '../../client/listing.ts';
import { deploymentsOf, isStopped, type UpstreamDeployment } from '../../client/upstream.ts';
import { boundAt, deniesWrites } from './admission.ts';
import type { DoctorContext } from './context.ts';

/** Older writes are ignored, because an entry stays in `managedFields` until another manager changes its fields. */
export const RECENT = 10 * MINUTE;

const OWN_MANAGER = 'steward';
const KUBECTL = /^kubectl(-.*)?$/;

interface ManagedField {
  manager?: string | undefined;
  subresource?: string | undefined;
  time?: string | undefined;
}

export interface Write {
  object: string;
  manager: string;
  /** Milliseconds. */
  age: number;
}

export interface Installation {
  name: string;
  /**
   * RBAC forbids the write if it is `read-only`, and admission control if it is `denied`. `untested` means that its
   * policy is installed, but could not be tried. `running` means that its permissions could not be checked.
   */
  state: 'stopped' | 'read-only' | 'denied' | 'untested' | 'running' | 'can-write';
}

export interface UpstreamEvidence {
  /** Undefined if the user lacks the permission to list them. */
  installations?: Installation[] | undefined;
  /** Undefined if the user lacks the permission to list the objects. */
  writes?: Write[] | undefined;
  /** The age in milliseconds of the policy's binding. Undefined if there is none, or the user may not read it. */
  bindingAge?: number | undefined;
}

export async function gatherEvidence(
  context: DoctorContext,
  api: KubernetesClient,
  upstream: Replacement,
  signal: AbortSignal,
): Promise<UpstreamEvidence> {
  const { controller, policy, writes } = upstream;
  const { kind, subresource } = writes;
  const config = { settings: context.settingsOf(controller), missing: [] };
  const { namespace, labelSelector } = watchesOf(controller, config.settings).find((one) => one.kind === kind) ?? {};
  const pages = api.pages(kind, { labelSelector, namespace: namespace ?? context.namespace }, signal);
  const [deployments, objects, bound] = await Promise.all([
    deploymentsOf(api, upstream, signal).catch(ifForbidden),
    flatMapObjects(pages, (raw) => {
      if (kind === controller.kind && !manages(controller, config, parseObject(kind, raw))) return [];
      return [{ namespace: raw.metadata.namespace, name: raw.metadata.name, fields: managedFieldsOf(raw) }];
    }).catch(ifForbidden),
    policy === undefined
      ? undefined
      : boundAt(api, policy, signal).catch((error) => ifForbidden(error) ?? ('forbidden' as const)),
  ]);
  const now = Date.now();

  const accessOf = async (account: Required<Ref>): Promise<Installation['state']> => {
    const target = { group: kind.group, resource: kind.plural, subresource, namespace };
    const reviews = ['update', 'patch'].map((verb) => isAllowed(api, account, { verb, ...target }, signal));
    if (!(await Promise.all(reviews)).includes(true)) return 'read-only';
    if (policy === undefined) return 'can-write';
    const denied = await deniesWrites(api, account, writes, objects ?? [], signal);
    if (denied !== undefined) return denied ? 'denied' : 'can-write';
    if (bound === 'forbidden') return 'running';
    return bound === undefined ? 'can-write' : 'untested';
  };
  const describe = async (deployment: UpstreamDeployment): Promise<Installation> => {
    const { metadata, spec } = deployment;
    const name = keyOf(metadata);
    if (isStopped(deployment)) return { name, state: 'stopped' };
    const account = { namespace: metadata.namespace ?? '', name: spec.template.spec.serviceAccountName ?? 'default' };
    return { name, state: (await accessOf(account).catch(ifForbidden)) ?? 'running' };
  };

  return {
    installations: deployments && (await Promise.all(deployments.map(describe))),
    writes: objects?.flatMap((one) => competingWrites(upstream, displayName(kind, one), one.fields, now)),
    bindingAge: typeof bound === 'number' ? Math.max(0, now - bound) : undefined,
  };
}

/** Only one controller should write a status, so any other manager counts. Elsewhere, only upstream's managers do. */
export function competingWrites(upstream: Replacement, object: string, fields: ManagedField[], now: number) {
  return fields.flatMap(({ manager = '', subresource, time = '' }): Write[] => {
    const competes = subresource
      ? manager !== OWN_MANAGER && !KUBECTL.test(manager)
      : upstream.managers.includes(manager);
    const age = Math.max(0, now - Date.parse(time));
    return competes && subresource === upstream.writes.subresource && age <= RECENT ? [{ object, manager, age }] : [];
  });
}

/** Leaves out each entry's list of fields, which can be as large as the object. */
function managedFieldsOf({ metadata }: Resource): ManagedField[] {
  const { managedFields = [] } = metadata as { managedFields?: ManagedField[] };
  return managedFields.map(({ manager, subresource, time }) => ({ manager, subresource, time }));
}

function ifForbidden(error: unknown): undefined {
  if (!hasStatus(error, 403)) throw error;
}
