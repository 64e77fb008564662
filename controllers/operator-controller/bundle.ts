/** A bundle as an extension installs it, and when two count as the same. */
import type { ResolvedBundle } from './resolution.ts';

export interface Installation extends ResolvedBundle {
  /** Absent if the operator watches all namespaces. */
  watchNamespace?: string | undefined;
}

/** Steward installs every image by its digest, but a release that was taken over may know only a tag. */
export function digestOf({ image }: ResolvedBundle): string | undefined {
  return /@(.+)$/.exec(image)?.[1];
}

/** Whether the two differ at most in their images. */
export function isSameBundle(installed: Installation, wanted: Installation): boolean {
  return installed.name === wanted.name && installed.watchNamespace === wanted.watchNamespace;
}

/** Whether the release already has this content. The same digest in another repository is no change. */
export function isInstalled(wanted: Installation, installed: Installation | undefined): boolean {
  return (
    !!installed && isSameBundle(installed, wanted) && (digestOf(installed) ?? digestOf(wanted)) === digestOf(wanted)
  );
}

/** Names the bundle in a permit. Extensions that make the same change get the same names, whatever their registries. */
export function permitName(bundle: Installation): string {
  const name = [bundle.name, digestOf(bundle)].filter(Boolean).join('@');
  return bundle.watchNamespace ? `${name} watching ${bundle.watchNamespace}` : name;
}
