/** Looks for the two signs of an upstream controller: its Deployment, and its name in `managedFields`. */
import { isAllowed } from '../../../activities/kubernetes/access.ts';
import { hasStatus } from '../../../activities/kubernetes/api-error.ts';
import type { RawObject } from '../../../activities/kubernetes/client.ts';
import { NotInstalledError } from '../../../activities/kubernetes/discovery.ts';
import { parseObject } from '../../../activities/kubernetes/parse.ts';
import { displayName, keyOf } from '../../../resources/object.ts';
import type { Replacement } from '../../../workers/program/program.ts';
import { watchesOf } from '../../../workflows/api/controller.ts';
import { manages } from '../../../workflows/lifecycle/revision.ts';
import { deploymentsOf, isStopped, type UpstreamDeployment } from '../../client/upstream.ts';
import type { Cluster } from './cluster.ts';
import type { DoctorContext } from './context.ts';
import type { CheckResult } from './finding.ts';
import { competingWrites, judgeEvidence } from './upstream-evidence.ts';
import type { Installation, ManagedField, Write } from './upstream-evidence.ts';

export async function checkUpstreams(context: DoctorContext, cluster: Cluster): Promise<CheckResult[]> {
  const check = (upstream: Replacement) =>
    context.attempt(upstream.controller.name, async (signal) => {
      const [installations, writes] = await Promise.all([
        findInstallations(context, cluster, upstream, signal).catch(ifForbidden),
        findWrites(context, cluster, upstream, signal).catch(ifForbidden),
      ]);
      return judgeEvidence(upstream, { installations, writes });
    });
  const upstreams = context.program.replaces.filter(({ controller }) => context.controllers.includes(controller));
  return (await Promise.all(upstreams.map(check))).flat();
}

function ifForbidden(error: unknown): undefined {
  if (!hasStatus(error, 403)) throw error;
}

function placeOf({ controller, writes }: Replacement, settings: unknown) {
  return watchesOf(controller, settings).find(({ kind }) => kind === writes.kind);
}

async function findInstallations(context: DoctorContext, cluster: Cluster, upstream: Replacement, signal: AbortSignal) {
  const { kind, subresource } = upstream.writes;
  const namespace = placeOf(upstream, upstream.controller.settings?.(context.env))?.namespace;
  const target = { group: kind.group, resource: kind.plural, subresource, namespace };

  const describe = async (deployment: UpstreamDeployment): Promise<Installation> => {
    const { metadata, spec } = deployment;
    const name = keyOf(metadata);
    if (isStopped(deployment)) return { name, state: 'stopped' };
    const account = { namespace: metadata.namespace, name: spec.template.spec.serviceAccountName ?? 'default' };
    const reviews = ['update', 'patch'].map((verb) => isAllowed(cluster.api, account, { verb, ...target }, signal));
    const allowed = await Promise.all(reviews).catch(ifForbidden);
    return { name, state: !allowed ? 'running' : allowed.includes(true) ? 'armed' : 'disarmed' };
  };
  return Promise.all((await deploymentsOf(cluster.api, upstream, signal)).map(describe));
}

async function findWrites(
  context: DoctorContext,
  { api }: Cluster,
  upstream: Replacement,
  signal: AbortSignal,
): Promise<Write[]> {
  const { controller } = upstream;
  const { kind } = upstream.writes;
  const setup = { settings: controller.settings?.(context.env), missing: [] };
  const place = placeOf(upstream, setup.settings);
  const selection = { labelSelector: place?.labelSelector, namespace: place?.namespace ?? context.namespace };
  const isOurs = (raw: RawObject) => kind !== controller.kind || manages(controller, setup, parseObject(kind, raw));

  const writes: Write[] = [];
  try {
    for await (const { items } of api.pages(kind, selection, signal)) {
      for (const raw of items.filter(isOurs)) {
        const { managedFields = [] } = raw.metadata as { managedFields?: ManagedField[] };
        writes.push(...competingWrites(upstream, displayName(kind, raw.metadata), managedFields, Date.now()));
      }
    }
  } catch (error) {
    if (!(error instanceof NotInstalledError)) throw error;
  }
  return writes;
}
