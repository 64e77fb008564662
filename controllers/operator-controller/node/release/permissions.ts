/**
 * Finds what an extension's ServiceAccount lacks for a change, before any of that change is written.
 *
 * Guarantees: it only reads, and asks the API server.
 * Assumes: the writes are sent as that account, so the API server still refuses whatever this check misses.
 */
import pMap from 'p-map';
import { fieldsOf, itemsOf } from '../../../../activities/helm/field-rules.ts';
import type { LiveObjects } from '../../../../activities/helm/live-objects.ts';
import { defines, groupOf, isKept, isKind, type Manifest } from '../../../../activities/helm/manifest.ts';
import { merge } from '../../../../activities/helm/merge.ts';
import { PARALLEL_READS } from '../../../../activities/helm/release-change.ts';
import { isAllowed } from '../../../../activities/kubernetes/access.ts';
import { listing } from '../../../../activities/release/messages.ts';
import type { PreparedContent, ReleaseState } from '../../../../activities/release/state.ts';
import { deepEqual, type KubernetesClient, type PlannedStep, type Ref } from '../../../../index.ts';

const RBAC = 'rbac.authorization.k8s.io';
const WAY_OUT = 'remove spec.serviceAccount to lift the confinement';

/** The attributes of an access review. One for a URL has only `verb` and `path`. */
type Access = { verb: string } & Partial<
  Record<'group' | 'resource' | 'subresource' | 'namespace' | 'name' | 'path', string | undefined>
>;
type Write = { verb: 'create' | 'patch' | 'delete'; manifest: Manifest };

/** Returns undefined if the account exists, and may make every write. */
export async function accountProblem(
  api: KubernetesClient,
  account: Ref,
  prepared: PreparedContent,
  released: boolean,
  signal: AbortSignal,
): Promise<string | undefined> {
  const title = `ServiceAccount ${account.namespace}/${account.name}`;
  if (!(await prepared.objects.get({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: account }))) {
    return `${title} does not exist; create it, or ${WAY_OUT}`;
  }

  // An access review is not a read. `uncheckedAccount` tells a plan that there was none.
  if (api.observeOnly) return undefined;

  async function denied(wanted: Access[]): Promise<Access[]> {
    const distinct = [...new Map(wanted.map((access) => [JSON.stringify(access), access])).values()];
    const allowed = await pMap(distinct, (one) => isAllowed(api, account, one, signal), {
      concurrency: PARALLEL_READS,
    });
    return distinct.filter((_, at) => !allowed[at]);
  }

  const [direct, granted]: [Access[], Access[]] = [[], []];
  for (const write of writesOf(prepared, released)) {
    const access = await accessFor(write, prepared);
    direct.push(access);
    const grant = write.verb === 'delete' ? undefined : await grantIn(write.manifest, access, prepared);
    if (grant && (await denied([grant.exemption])).length > 0) granted.push(...grant.permissions);
  }

  const lacking = [
    ...describe(await denied(direct)),
    ...describe(await denied(granted)).map((text) => `${text} (to grant it without escalate and bind)`),
  ];
  return lacking.length > 0 ? listing(`${title} lacks permissions (grant them, or ${WAY_OUT})`, lacking) : undefined;
}

/** Returns a notice for a plan, if the account has writes to make that `accountProblem` could not check. */
export function uncheckedAccount(api: KubernetesClient, { owner, prepared, inspection }: ReleaseState): PlannedStep[] {
  const { account } = owner;
  if (!api.observeOnly || !account || !prepared) return [];
  if (writesOf(prepared, inspection.content?.released === true).length === 0) return [];
  const doubt = `whether ServiceAccount ${account.namespace}/${account.name} may make these changes`;
  return [{ type: 'notice', label: `finding: cannot tell without access reviews ${doubt}` }];
}

function writesOf({ change, drifted }: PreparedContent, released: boolean): Write[] {
  const applied = (released ? drifted : change.applied).flatMap(({ manifest, previous, live }): Write[] => {
    // If a revision fails, undoing it deletes what it has created.
    const mayBeUndone = !released && !isKept(manifest);
    if (!live) return [{ verb: 'create', manifest }, ...(mayBeUndone ? [{ verb: 'delete', manifest } as const] : [])];
    return deepEqual(merge(live, manifest, previous), live) ? [] : [{ verb: 'patch', manifest }];
  });
  return [...applied, ...change.dropped.map(({ live }): Write => ({ verb: 'delete', manifest: live }))];
}

async function accessFor({ verb, manifest }: Write, { target, objects }: PreparedContent): Promise<Access> {
  // A resource of the bundle's own CRD is not in discovery yet.
  const crd = fieldsOf(target.objects.find((other) => defines(other, manifest))?.spec);
  const { plural, scope } =
    crd.size > 0
      ? { plural: String(fieldsOf(crd.get('names')).get('plural')), scope: crd.get('scope') }
      : (await objects.locate(manifest))[0];
  const namespace = scope === 'Namespaced' ? manifest.metadata.namespace || target.namespace : undefined;
  // The API server authorises a creation before it reads the name.
  return {
    verb,
    group: groupOf(manifest),
    resource: plural,
    namespace,
    name: verb === 'create' ? undefined : manifest.metadata.name,
  };
}

/** Whoever writes a role or a binding must have the permissions that it grants, unless they have the exemption. */
async function grantIn(manifest: Manifest, write: Access, { target, objects }: PreparedContent) {
  if (groupOf(manifest) !== RBAC) return undefined;
  const { namespace } = write;
  if (!manifest.kind.endsWith('Binding')) {
    return { exemption: { ...write, verb: 'escalate' }, permissions: permissionsIn(manifest, namespace) };
  }
  const roleRef = fieldsOf(manifest.roleRef);
  const [kind, name] = [String(roleRef.get('kind')), String(roleRef.get('name'))];
  const role = await findRole(
    { apiVersion: manifest.apiVersion, kind, metadata: { name, namespace } },
    target.objects,
    objects,
  );
  const exemption = { verb: 'bind', group: RBAC, resource: `${kind.toLowerCase()}s`, namespace, name };
  return { exemption, permissions: role ? permissionsIn(role, namespace) : [exemption] };
}

async function findRole(wanted: Manifest, bundled: readonly Manifest[], objects: LiveObjects) {
  const { name, namespace } = wanted.metadata;
  const isWanted = (role: Manifest) =>
    isKind(role, RBAC, wanted.kind) &&
    role.metadata.name === name &&
    (role.kind === 'ClusterRole' || role.metadata.namespace === namespace);
  return bundled.find(isWanted) ?? (await objects.get(wanted));
}

function permissionsIn(role: Manifest, namespace: string | undefined): Access[] {
  return itemsOf(role.rules).flatMap((rule) => {
    const list = (field: string) => itemsOf(fieldsOf(rule).get(field)).map(String);
    const names = list('resourceNames').length > 0 ? list('resourceNames') : [undefined];
    const resources = list('apiGroups').flatMap((group) =>
      list('resources').flatMap((text) => {
        const [resource, subresource] = text.split('/');
        return names.map((name) => ({ group, resource, subresource, namespace, name }));
      }),
    );
    const targets = [...resources, ...list('nonResourceURLs').map((path) => ({ path }))];
    return targets.flatMap((target) => list('verbs').map((verb) => ({ verb, ...target })));
  });
}

/** Returns phrases such as `create, patch deployments.apps in shop`. */
function describe(denied: readonly Access[]): string[] {
  const byTarget = Map.groupBy(denied, ({ path, group, resource, subresource, name, namespace }) => {
    const what = path ?? `${resource}${group && `.${group}`}${subresource ? `/${subresource}` : ''}`;
    return [what, name && `named ${name}`, namespace && `in ${namespace}`].filter(Boolean).join(' ');
  });
  return [...byTarget].map(([target, all]) => `${all.map(({ verb }) => verb).join(', ')} ${target}`);
}
