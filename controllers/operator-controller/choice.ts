/** Chooses the bundle that an extension should have next. */
import { isCancellation, messageOf, StaleError, type Pass } from '../../workflows/api/index.ts';
import type { Problem } from '../../workflows/api/release.ts';
import { digestOf, isSameBundle, type Installation } from './bundle.ts';
import type { CatalogFilter, ClusterExtension } from './kinds.ts';
import type { Resolution, ResolutionFailure, Resolved } from './resolution.ts';
import type { resolver } from './resolver.ts';
import { watchNamespaceOf } from './watch-namespace.ts';

export type ResolverPass = Pass<unknown, { resolver: typeof resolver }>;

export type Choice = {
  /** The catalogs' answer. Absent if they gave none. */
  resolved?: Resolved | undefined;
} & ({ bundle: Installation; why: string; problem?: undefined } | { bundle?: undefined; problem: Problem });

/** A problem is returned and not thrown, because the pass still has to report on what is installed. */
export async function choose(
  extension: ClusterExtension,
  installed: Installation | undefined,
  pass: ResolverPass,
): Promise<Choice> {
  const filter = extension.spec.source.catalog;
  const resolution = await resolve(filter, installed, pass);
  const resolved = 'bundle' in resolution ? resolution : undefined;
  const config = watchNamespaceOf(extension);
  if ('problem' in config) {
    return { resolved, problem: { reason: 'InvalidConfiguration', message: config.problem, remedy: 'person' } };
  }

  if ('failure' in resolution) {
    if (!installed || !canCarryOn(resolution.failure, filter, installed))
      return { problem: problemOf(resolution.failure) };
    return pinned({ ...installed, ...config }, installed, 'No catalog matches, so the installed bundle stays.', pass);
  }
  return { resolved, ...(await pinned({ ...resolution.bundle, ...config }, installed, resolution.why, pass)) };
}

/** Returns the bundle at which an upgrade will end. If that one's image cannot be looked up, it returns the next hop. */
export async function destinationOf(
  hop: Installation,
  { resolved }: Choice,
  pass: ResolverPass,
): Promise<Installation> {
  const destination = resolved?.bundle.name === hop.name ? resolved.destination : undefined;
  return (destination && (await pinned({ ...hop, ...destination }, undefined, '', pass)).bundle) ?? hop;
}

async function resolve(filter: CatalogFilter, installed: Installation | undefined, pass: ResolverPass) {
  return pass.resolver
    .resolve({ filter, installed: installed && { name: installed.name, version: installed.version } })
    .catch((error: unknown): Resolution => ({ failure: { reason: 'CatalogUnavailable', message: transient(error) } }));
}

function canCarryOn({ reason }: ResolutionFailure, { version }: CatalogFilter, installed: Installation): boolean {
  return reason === 'NoCatalog' && (!version || version === installed.version);
}

function problemOf({ reason, message }: ResolutionFailure): Problem {
  return { reason, message, remedy: reason === 'CatalogUnavailable' ? 'retry' : 'person' };
}

/** Replaces the image's tag with its digest, so that every later step reads the same content. */
async function pinned(
  bundle: Installation,
  installed: Installation | undefined,
  why: string,
  pass: ResolverPass,
): Promise<Choice> {
  const stays = installed && isSameBundle(installed, bundle) ? installed : undefined;
  if (stays && [undefined, digestOf(bundle)].includes(digestOf(stays))) return { bundle: stays, why };

  const result = await pass.resolver
    .pin({ image: bundle.image })
    .catch((error: unknown) => ({ failure: { message: transient(error), malformed: false, delay: undefined } }));
  if ('image' in result) return { bundle: { ...bundle, image: result.image }, why };
  if (stays) return { bundle: stays, why: `${why} Its image cannot be looked up, so the installed content stays.` };

  const { malformed, delay } = result.failure;
  const message = `bundle ${bundle.name}: ${result.failure.message}`;
  return {
    problem: malformed
      ? { reason: 'InvalidImage', message, remedy: 'person' }
      : { reason: 'PullFailed', message, remedy: 'retry', delay },
  };
}

/** Returns the message of a step that timed out or found no worker. */
function transient(error: unknown): string {
  if (isCancellation(error) || error instanceof StaleError) throw error;
  return messageOf(error);
}
