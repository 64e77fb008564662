/** What the two ClusterCatalog APIs have in common. */
import { isDeleting, type Kind, type Resource } from '../../workflows/api/index.ts';

/**
 * `<repository>@<digest>` of the content that every replica serves. It names the repository too, because the spec may
 * have moved on to another that does not work.
 */
export const SERVED = 'kube-steward.io/served';

/** Each may have a catalog of the same name. */
export type ApiVersion = 'v1alpha1' | 'v1';

export interface CatalogSettings {
  /** Where clients reach the catalog server. */
  url: string | undefined;
}

/** An image, and how to get at it. */
export interface Source {
  ref: string;
  pullSecret?: { namespace: string; name: string } | undefined;
  skipTlsVerify?: boolean | undefined;
}

export interface Failure {
  stage: 'pull' | 'store';
  message: string;
  /** Only a change of the spec can mend it. */
  lasting?: boolean;
  /** The milliseconds that the registry asked us to wait. */
  delay?: number | undefined;
}

/** The rows of a status table. `image` is `<repository>@<digest>`, and `base` the catalog's URL. */
export type CatalogState =
  | { type: 'accepted' | 'unpacking' | 'unavailable' | 'deleted' }
  | { type: 'stored'; image: string; base: string }
  | { type: 'failed'; failure: Failure }
  | { type: 'undeletable'; message: string };

export interface CatalogBody {
  status?: object | undefined;
}

/** All that tells one API from the other: how it reads the spec, and how it writes the status. */
export interface CatalogApi<
  Body extends CatalogBody = CatalogBody,
  Settings extends CatalogSettings = CatalogSettings,
> {
  api: ApiVersion;
  controller: string;
  kind: Kind<Body>;
  /** A malformed catalog is shown with its metadata alone. */
  sourceOf(catalog: Resource<Partial<Body>>, settings: Settings): Source | undefined;
  /** The image of the last attempt, if the status says that it succeeded. */
  storedImage(catalog: Resource<Body>): string | undefined;
  /** The image that the status tells clients to expect, unless the spec withdraws it. */
  promisedImage(catalog: Resource<Partial<Body>>): string | undefined;
  statusIn(state: CatalogState, catalog: Resource<Body>, now: number): NonNullable<Body['status']>;
}

export function servedImage({ metadata }: Resource): string | undefined {
  return metadata.annotations?.[SERVED];
}

/** The annotation can be missing where the status is not: after a move from upstream, or a `kubectl replace`. */
export function sourceToServe(
  catalogApi: CatalogApi,
  catalog: Resource,
  settings: CatalogSettings,
): Source | undefined {
  const ref = servedImage(catalog) ?? (isDeleting(catalog) ? undefined : catalogApi.promisedImage(catalog));
  return ref ? { ...catalogApi.sourceOf(catalog, settings), ref } : undefined;
}

export function digestOf(image: string): string {
  return image.slice(image.lastIndexOf('@') + 1);
}

export function baseUrl({ metadata }: Resource, { url }: CatalogSettings): string | undefined {
  return url && `${url}/catalogs/${metadata.name}`;
}

/** In whole seconds, which is all that Go's clients keep. */
export function timestamp(now: number): string {
  return new Date(now).toISOString().replace(/\.\d+/, '');
}
