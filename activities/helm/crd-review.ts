/**
 * Checks a CRD's change against the resources that are stored under it.
 *
 * Guarantees: it only reads, one page at a time. Its results name resources, but hold none of their values.
 * Assumes: nobody stores a resource between this check and the upgrade.
 */
import { displayName } from '../../resources/object.ts';
import type { Crd } from '../crd-safety/crd.ts';
import { compareCrds, describeFinding, type Finding } from '../crd-safety/findings.ts';
import { harmTo, type Harm } from '../crd-safety/harm.ts';
import { ApiError } from '../kubernetes/api-error.ts';
import type { KubernetesClient, RawObject } from '../kubernetes/client.ts';
import { kindOf } from '../kubernetes/kinds.ts';
import type { LiveObject } from './live-objects.ts';
import { servedVersionsOf, versionsOf, type Manifest } from './manifest.ts';
import { merge } from './merge.ts';
import type { ObjectChange, ReleaseChange } from './release-change.ts';

/** Each item is a sentence that names the CRD. */
export interface CrdReview {
  /** The findings by which a stored resource would lose data or become invalid. */
  harmful: string[];
  /** The other findings. */
  harmless: string[];
  /** Why resources that a finding may concern could not be read. */
  unchecked: string[];
}

export type CrdChange = ObjectChange & { live: LiveObject };
type Effect = Harm['effect'] | 'stranded';

const EFFECTS: Record<Effect, string> = {
  pruned: 'would lose data',
  invalid: 'would become invalid',
  stranded: 'may become unreadable',
};

/** @param release The change that the CRD is part of. Without it, the stored resources are not read. */
export async function reviewCrd(
  api: KubernetesClient,
  crd: CrdChange,
  release: ReleaseChange | undefined,
  signal: AbortSignal,
): Promise<CrdReview> {
  // The merge keeps what others have set, such as a conversion webhook. It would also hide a stored version's removal.
  const spec = { ...(merge(crd.live, crd.manifest, crd.previous).spec as object), versions: versionsOf(crd.manifest) };
  const [live, next] = [crd.live, { ...crd.manifest, spec }] as unknown as [Crd, Crd];
  const findings = compareCrds(live, next);
  const stranding = findings.filter((finding) => strandsResources(finding, crd));
  const victims = new Map<string, { finding: Finding; effect: Effect; names: Set<string> }>();
  const note = (finding: Finding, effect: Effect, resource: RawObject) => {
    const entry = victims.get(describeFinding(finding)) ?? { finding, effect, names: new Set() };
    victims.set(describeFinding(finding), entry);
    entry.names.add(displayName(live.spec.names, resource.metadata));
  };

  const unchecked: string[] = [];
  const own = ownResources(release);
  /** The release's own resources are judged as the upgrade would leave them. */
  function harmsOf(resource: RawObject): Harm[] {
    if (!own.has(resource.metadata.uid)) return harmTo(resource, live, next);
    const change = own.get(resource.metadata.uid);
    if (!change) return [];
    const { apiVersion } = resource;
    const harms = harmTo(merge(resource, { ...change.manifest, apiVersion }, change.previous), live, next);
    // A manifest need not be valid in another version than its own, but what others added to it can still be lost.
    return apiVersion === change.manifest.apiVersion ? harms : harms.filter(({ effect }) => effect === 'pruned');
  }

  for (const apiVersion of release ? servedVersionsOf(crd.live) : []) {
    const { kind, plural } = live.spec.names;
    const resources = kindOf(apiVersion, { kind, name: plural, namespaced: live.spec.scope === 'Namespaced' });
    try {
      for await (const { items } of api.pages(resources, {}, signal)) {
        for (const resource of items) {
          if (!own.has(resource.metadata.uid)) for (const finding of stranding) note(finding, 'stranded', resource);
          for (const harm of harmsOf(resource)) note(findingFor(harm, findings), harm.effect, resource);
        }
      }
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      // A broken conversion webhook makes a list fail. That must not hold up a compatible upgrade, which may fix it.
      const mayMatter = findings.length > 0 || storageOf(live) !== storageOf(next);
      if (mayMatter) unchecked.push(`listing ${apiVersion} failed with status ${error.status}`);
    }
  }

  const named = (text: string) => `CRD ${live.metadata.name}, ${text}`;
  return {
    harmful: [...victims].map(([text, { effect, names }]) => named(`${text}, so ${firstOf(names)} ${EFFECTS[effect]}`)),
    harmless: findings.map(describeFinding).flatMap((text) => (victims.has(text) ? [] : named(text))),
    unchecked: unchecked.map(named),
  };
}

/**
 * Nothing shows in which version a resource is stored, so any of them may need a version that is removed. A version
 * that only a failed upgrade added is an exception: the bundle cannot know of it, and the CRD keeps it.
 */
function strandsResources({ rule }: Finding, { manifest, released, live }: CrdChange): boolean {
  if (rule !== 'storedVersionRemoval') return rule === 'scope';
  const stored = (live as unknown as Crd).status?.storedVersions ?? [];
  const known = released ? versionsOf(released) : versionsOf(live).filter(({ served }) => served);
  const isRemoved = (name: unknown) => !versionsOf(manifest).some((version) => version.name === name);
  return known.some(({ name }) => stored.includes(String(name)) && isRemoved(name));
}

/** The release's own objects by UID, with undefined for those that it deletes. */
function ownResources(release: ReleaseChange | undefined): Map<string | undefined, ObjectChange | undefined> {
  const { applied = [], dropped = [] } = release ?? {};
  return new Map([
    ...applied.map((one) => [one.live?.metadata.uid, one] as const),
    ...dropped.map(({ live }) => [live.metadata.uid, undefined] as const),
  ]);
}

/** The rules do not compare with a version that is no longer served, so a harm may have no finding of its own. */
function findingFor({ effect, ...place }: Harm, findings: readonly Finding[]): Finding {
  const found = findings.find(
    ({ rule, version, path }) => rule === place.rule && version === place.version && path === place.path,
  );
  return (
    found ?? { ...place, detail: effect === 'pruned' ? 'the new schema lacks the field' : 'the new schema is stricter' }
  );
}

const storageOf = (crd: Crd) => versionsOf(crd as unknown as Manifest).find(({ storage }) => storage)?.name;

function firstOf([first, ...others]: Set<string>): string {
  return others.length > 0 ? `${first} and ${others.length} more` : String(first);
}
