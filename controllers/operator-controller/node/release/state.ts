/**
 * Reads the state of an extension's release, against either a bundle or the manifest that is stored for it.
 *
 * Guarantees: it changes nothing. The installed bundle is never pulled or rendered again, so neither a registry's outage
 * nor a new version of Steward can change its objects.
 */
import { LiveObjects } from '../../../../activities/helm/live-objects.ts';
import type { Manifest } from '../../../../activities/helm/manifest.ts';
import { lastGood, type Revision } from '../../../../activities/helm/revisions.ts';
import { Namespace } from '../../../../activities/kubernetes/kinds.ts';
import { PreconditionError } from '../../../../activities/release/failure.ts';
import type { ReleaseOwner } from '../../../../activities/release/ownership.ts';
import { MAX_RELEASE_NAME, readReleaseState, type ReleaseState } from '../../../../activities/release/state.ts';
import type { TargetSource } from '../../../../activities/release/target.ts';
import { isDeleting, type Call, type KubernetesClient, type Resource } from '../../../../index.ts';
import { isInstalled, type Installation } from '../../bundle.ts';
import { ClusterExtension, OWNER_KIND, OWNER_NAME } from '../../kinds.ts';
import type { ExtensionInspection } from '../../release.ts';
import { RenderError } from '../render/errors.ts';
import { renderBundle } from '../render/render.ts';
import type { PullBundle } from './bundles.ts';
import { withLiveCrds, type OldRelease, type OldReleases } from './old-release.ts';
import { chartFor, installationIn } from './record.ts';

export interface ReleaseContext {
  api: KubernetesClient;
  oldReleases: OldReleases;
  pullBundle: PullBundle;
  timeLimit: number;
}

export interface ExtensionState extends ReleaseState, Pick<ExtensionInspection, 'installed' | 'oldRelease'> {
  extension: ClusterExtension;
  /** The objects of the newest revision that worked. */
  released: Manifest[];
  /** Whether the target is the stored manifest. */
  keepsInstalled: boolean;
}

export function releaseOwnerOf(resource: Resource): ReleaseOwner {
  return { kind: ClusterExtension, resource, nameLabel: OWNER_NAME, labels: { [OWNER_KIND]: ClusterExtension.kind } };
}

/** @param bundle Default: the installed bundle. */
export async function readExtensionState(
  context: ReleaseContext,
  extension: ClusterExtension,
  bundle: Installation | undefined,
  call: Call,
): Promise<ExtensionState> {
  const { api, oldReleases, timeLimit } = context;
  const { metadata, spec } = extension;
  const { namespace } = spec;
  const account = spec.serviceAccount?.name ? { namespace, name: spec.serviceAccount.name } : undefined;
  const oldSecrets = metadata.name.length > MAX_RELEASE_NAME ? [] : await oldReleases.find(metadata, call.signal);
  let old: OldRelease | undefined;

  async function inherited() {
    const stored = oldSecrets.length > 0 ? await oldReleases.read(oldSecrets, extension, call.signal) : undefined;
    old = stored && (await withLiveCrds(stored, new LiveObjects(api, namespace, call)));
    return old && { good: old.good, later: old.later };
  }

  async function desired(history: readonly Revision[]): Promise<TargetSource | undefined> {
    const { installed, released } = deployedIn(history, old);
    const wanted = bundle && !isInstalled(bundle, installed) ? bundle : installed;
    if (!wanted) return undefined;
    const sources = wanted === installed ? released : await render(context, wanted, namespace, call.signal);
    await requireNamespace(api, namespace, call.signal);
    // Without the watched namespace, the other installed objects must still be repaired.
    if (wanted !== installed && wanted.watchNamespace) await requireNamespace(api, wanted.watchNamespace, call.signal);
    const chart = chartFor(spec.source.catalog.packageName, wanted);
    return { title: 'the bundle', namespace, createsNamespace: false, installsDirectly: true, chart, sources };
  }

  const owner = { ...releaseOwnerOf(extension), account, namespace };
  const state = await readReleaseState(api, { owner, namespace, timeLimit, inherited, desired }, call);
  const deployed = deployedIn(state.history, old);
  const isReplaced = oldSecrets.length > 0 && state.inspection.release?.state === 'deployed';
  return {
    ...state,
    ...deployed,
    extension,
    keepsInstalled: !bundle || isInstalled(bundle, deployed.installed),
    oldRelease: old ? 'current' : isReplaced ? 'replaced' : undefined,
  };
}

function deployedIn(history: readonly Revision[], old: OldRelease | undefined) {
  const good = lastGood(history);
  return good
    ? { installed: installationIn(good.chart.annotations), released: good.objects }
    : { installed: old?.installed, released: old?.good ?? [] };
}

async function render({ pullBundle }: ReleaseContext, wanted: Installation, namespace: string, signal: AbortSignal) {
  const bundle = await pullBundle(wanted.image, signal);
  try {
    return renderBundle(bundle, { namespace, watchNamespace: wanted.watchNamespace });
  } catch (error) {
    throw error instanceof RenderError ? new PreconditionError(error.message, 'person', error.reason) : error;
  }
}

async function requireNamespace(api: KubernetesClient, name: string, signal: AbortSignal): Promise<void> {
  const found = await api.get(Namespace, { name }, signal);
  if (!found) throw new PreconditionError(`namespace ${name} does not exist; create it`, 'retry');
  if (isDeleting(found)) throw new PreconditionError(`namespace ${name} is being deleted; create it again`, 'retry');
}
