/** Looks for the two signs of an upstream controller: its Deployment, and its name in `managedFields`. */
import { NotInstalledError, type RawObject } from '../../../activities/kubernetes/client.ts';
import { hasStatus } from '../../../activities/kubernetes/api-error.ts';
import { toReading } from '../../../activities/kubernetes/parse.ts';
import { keyOf, titleOf } from '../../../resources/object.ts';
import { may, watchedBy } from '../../../workers/program/rbac.ts';
import type { Upstream } from '../../../workers/program/module.ts';
import { manages } from '../../../workflows/lifecycle/revision.ts';
import { deploymentsOf, isStopped, type Deployment } from '../../client/upstream.ts';
import { isAllowed, type Cluster } from './cluster.ts';
import type { Verdict } from './finding.ts';
import { judgeSigns, rivalWrites, type Installation, type ManagedField, type Write } from './upstream-evidence.ts';
import type { Visit } from './context.ts';

export async function checkUpstreams(visit: Visit, cluster: Cluster): Promise<Verdict[]> {
  const check = (upstream: Upstream) =>
    visit.attempt(upstream.controller.name, async (signal) => {
      const [installations, writes] = await Promise.all([
        findInstallations(visit, cluster, upstream, signal).catch(ifForbidden),
        findWrites(visit, cluster, upstream, signal).catch(ifForbidden),
      ]);
      return judgeSigns(upstream, { installations, writes });
    });
  const upstreams = (visit.program.upstreams ?? []).filter(({ controller }) => visit.controllers.includes(controller));
  return (await Promise.all(upstreams.map(check))).flat();
}

function ifForbidden(error: unknown): undefined {
  if (!hasStatus(error, 403)) throw error;
}

function placeOf({ controller, writes }: Upstream, settings: unknown) {
  return watchedBy(controller, settings).find(({ kind }) => kind === writes.kind);
}

async function findInstallations(visit: Visit, cluster: Cluster, upstream: Upstream, signal: AbortSignal) {
  const { kind, subresource } = upstream.writes;
  const namespace = placeOf(upstream, upstream.controller.settings?.(visit.env))?.namespace;
  const rights = may(['update', 'patch'], kind, { subresource, namespace });

  const describe = async (deployment: Deployment): Promise<Installation> => {
    const { metadata, spec } = deployment;
    const name = keyOf(metadata);
    if (isStopped(deployment)) return { name, state: 'stopped' };
    const account = { namespace: metadata.namespace, name: spec.template.spec.serviceAccountName ?? 'default' };
    const reviews = rights.map((right) => isAllowed(cluster, account, right, signal));
    const allowed = await Promise.all(reviews).catch(ifForbidden);
    return { name, state: !allowed ? 'running' : allowed.includes(true) ? 'armed' : 'disarmed' };
  };
  return Promise.all((await deploymentsOf(cluster.api, upstream, signal)).map(describe));
}

async function findWrites(visit: Visit, { api }: Cluster, upstream: Upstream, signal: AbortSignal): Promise<Write[]> {
  const { controller } = upstream;
  const { kind } = upstream.writes;
  const setup = { settings: controller.settings?.(visit.env), missing: [] };
  const place = placeOf(upstream, setup.settings);
  const selection = { labelSelector: place?.labelSelector, namespace: place?.namespace ?? visit.namespace };
  const isOurs = (raw: RawObject) => kind !== controller.kind || manages(controller, setup, toReading(kind, raw));

  const writes: Write[] = [];
  try {
    for await (const { items } of api.pages(kind, selection, signal)) {
      for (const raw of items.filter(isOurs)) {
        const { managedFields = [] } = raw.metadata as { managedFields?: ManagedField[] };
        writes.push(...rivalWrites(upstream, titleOf(kind, raw.metadata), managedFields, Date.now()));
      }
    }
  } catch (error) {
    if (!(error instanceof NotInstalledError)) throw error;
  }
  return writes;
}
