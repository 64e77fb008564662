/** Looks for the two signs of an upstream controller: its Deployment, and its name in `managedFields`. */
import { isAllowed } from '../../../activities/kubernetes/access.ts';
import { hasStatus } from '../../../activities/kubernetes/api-error.ts';
import { parseObject } from '../../../activities/kubernetes/parse.ts';
import { formatDuration, MINUTE } from '../../../resources/duration.ts';
import { displayName, keyOf } from '../../../resources/object.ts';
import type { Replacement } from '../../../workers/program/program.ts';
import { watchesOf } from '../../../workflows/api/controller.ts';
import { manages } from '../../../workflows/lifecycle/revision.ts';
import { flatMapObjects } from '../../client/listing.ts';
import { deploymentsOf, isStopped, type UpstreamDeployment } from '../../client/upstream.ts';
import type { Cluster } from './cluster.ts';
import type { DoctorContext } from './context.ts';
import { failed, firstOf, ok, skipped, warning, type CheckResult } from './finding.ts';

/** Older writes are ignored, because an entry stays in `managedFields` until another manager changes its fields. */
const RECENT = 10 * MINUTE;

const EXPECTED_MANAGERS = /^(steward|kubectl(-.*)?)$/;

interface ManagedField {
  manager?: string;
  subresource?: string;
  time?: string;
}

interface Write {
  object: string;
  manager: string;
  /** Milliseconds. */
  age: number;
}

interface Installation {
  name: string;
  /** `running` means that the Deployment is running, but that its permissions could not be checked. */
  state: 'stopped' | 'read-only' | 'running' | 'can-write';
}

/** A field is undefined if the user lacks the permission to list it. */
interface UpstreamEvidence {
  installations?: Installation[] | undefined;
  writes?: Write[] | undefined;
}

export async function checkUpstreams(context: DoctorContext, cluster: Cluster): Promise<CheckResult[]> {
  const check = (upstream: Replacement) =>
    context.attempt(upstream.controller.name, async (signal) => {
      const [installations, writes] = await Promise.all([
        findInstallations(context, cluster, upstream, signal).catch(ifForbidden),
        findWrites(context, cluster, upstream, signal).catch(ifForbidden),
      ]);
      return evaluateEvidence(upstream, { installations, writes });
    });
  const upstreams = context.program.replaces.filter(({ controller }) => context.controllers.includes(controller));
  return (await Promise.all(upstreams.map(check))).flat();
}

function ifForbidden(error: unknown): undefined {
  if (!hasStatus(error, 403)) throw error;
}

function watchOf({ controller, writes }: Replacement, settings: unknown) {
  return watchesOf(controller, settings).find(({ kind }) => kind === writes.kind);
}

async function findInstallations(context: DoctorContext, cluster: Cluster, upstream: Replacement, signal: AbortSignal) {
  const { kind, subresource } = upstream.writes;
  const namespace = watchOf(upstream, upstream.controller.settings?.(context.env))?.namespace;
  const target = { group: kind.group, resource: kind.plural, subresource, namespace };

  const describe = async (deployment: UpstreamDeployment): Promise<Installation> => {
    const { metadata, spec } = deployment;
    const name = keyOf(metadata);
    if (isStopped(deployment)) return { name, state: 'stopped' };
    const account = { namespace: metadata.namespace, name: spec.template.spec.serviceAccountName ?? 'default' };
    const reviews = ['update', 'patch'].map((verb) => isAllowed(cluster.api, account, { verb, ...target }, signal));
    const allowed = await Promise.all(reviews).catch(ifForbidden);
    return { name, state: !allowed ? 'running' : allowed.includes(true) ? 'can-write' : 'read-only' };
  };
  return Promise.all((await deploymentsOf(cluster.api, upstream, signal)).map(describe));
}

async function findWrites(context: DoctorContext, { api }: Cluster, upstream: Replacement, signal: AbortSignal) {
  const { controller } = upstream;
  const { kind } = upstream.writes;
  const config = { settings: controller.settings?.(context.env), missing: [] };
  const watch = watchOf(upstream, config.settings);
  const selection = { labelSelector: watch?.labelSelector, namespace: watch?.namespace ?? context.namespace };

  return flatMapObjects(api.pages(kind, selection, signal), (raw) => {
    if (kind === controller.kind && !manages(controller, config, parseObject(kind, raw))) return [];
    const { managedFields = [] } = raw.metadata as { managedFields?: ManagedField[] };
    return competingWrites(upstream, displayName(kind, raw.metadata), managedFields, Date.now());
  });
}

/** Only one controller should write a status, so any other manager counts. Elsewhere, only upstream's managers do. */
export function competingWrites(upstream: Replacement, object: string, fields: ManagedField[], now: number) {
  return fields.flatMap(({ manager = '', subresource, time = '' }): Write[] => {
    const competes = subresource ? !EXPECTED_MANAGERS.test(manager) : upstream.managers.includes(manager);
    const age = Math.max(0, now - Date.parse(time));
    return competes && subresource === upstream.writes.subresource && age <= RECENT ? [{ object, manager, age }] : [];
  });
}

export function evaluateEvidence(upstream: Replacement, { installations, writes }: UpstreamEvidence): CheckResult {
  const { name, remedy, harmless, managers } = upstream;
  const subject = upstream.controller.name;
  const inState = (state: Installation['state']) => installations?.find((one) => one.state === state)?.name;
  const [canWrite, running, readOnly] = [inState('can-write'), inState('running'), inState('read-only')];
  const window = formatDuration(RECENT);

  if (canWrite && !harmless)
    return failed(subject, `${name} runs as ${canWrite} and can write the same objects`, remedy);

  const byUpstream = writes?.filter(({ manager }) => managers.includes(manager)) ?? [];
  if (byUpstream.length > 0) {
    const message = `${name} ${describeWrites(byUpstream)}`;
    if (harmless) return warning(subject, message, remedy);
    if (installations?.length && !running) {
      return warning(subject, `${message}, but no longer can`, `This finding clears ${window} after its last write.`);
    }
    return failed(subject, message, `${remedy} This finding clears ${window} after its last write.`);
  }
  if (writes?.length) {
    return warning(subject, `something ${describeWrites(writes)}`, 'If that is another controller, stop it.');
  }
  if (running && !harmless) return warning(subject, `${name} runs as ${running}, with unknown permissions`, remedy);

  const quiet = `no write by ${name} in ${window}`;
  if (!writes) return skipped(subject, `you lack the permission to list ${upstream.writes.kind.plural}`);
  if (!installations) return skipped(subject, `${quiet}, but you lack the permission to list Deployments`);
  if (canWrite ?? running) return ok(subject, `${quiet}; ${canWrite ?? running} runs, as it should`);
  if (readOnly) return ok(subject, `${quiet}; ${readOnly} runs, but has no permission to write`);
  return ok(subject, `${quiet}, and it is not running`);
}

function describeWrites(writes: readonly Write[]): string {
  const latestFirst = writes.toSorted((a, b) => a.age - b.age);
  const each = latestFirst.map(({ object, manager, age }) => `${object} ${formatDuration(age)} ago as "${manager}"`);
  return `wrote ${firstOf(each)}`;
}
