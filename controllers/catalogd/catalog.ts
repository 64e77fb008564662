/** Types and helpers that the two ClusterCatalog APIs share. */
import { isDeleting, type Kind, type Resource } from '../../workflows/api/index.ts';

/**
 * The annotation that names the content that every replica serves, as `<repository>@<digest>`. It includes the
 * repository because the spec may since have changed to another repository that does not work.
 */
export const SERVED = 'kube-steward.io/served';

/** Each API can have its own catalog with a given name. */
export type ApiVersion = 'v1alpha1' | 'v1';

export interface CatalogSettings {
  /** Where clients reach the catalog server. */
  url: string | undefined;
}

export interface Source {
  ref: string;
  pullSecret?: { namespace: string; name: string } | undefined;
  skipTlsVerify?: boolean | undefined;
}

export interface Failure {
  stage: 'pull' | 'store';
  message: string;
  /** The failure is permanent: only a change of the spec can fix it. */
  lasting?: boolean;
  /** How long the registry asked clients to wait, in milliseconds. */
  delay?: number | undefined;
}

/** The states that a status can report. `image` is `<repository>@<digest>`, and `base` is the catalog's URL. */
export type CatalogState =
  | { type: 'accepted' | 'unpacking' | 'unavailable' | 'deleted' }
  | { type: 'stored'; image: string; base: string }
  | { type: 'failed'; failure: Failure }
  | { type: 'undeletable'; message: string };

export interface CatalogBody {
  status?: object | undefined;
}

/** Everything that differs between the two APIs: how the spec is read, and how the status is written. */
export interface CatalogApi<
  Body extends CatalogBody = CatalogBody,
  Settings extends CatalogSettings = CatalogSettings,
> {
  api: ApiVersion;
  controller: string;
  kind: Kind<Body>;
  /** A malformed catalog is passed with only its metadata. */
  sourceOf(catalog: Resource<Partial<Body>>, settings: Settings): Source | undefined;
  /** The image of the last attempt, if the status says that it succeeded. */
  storedImage(catalog: Resource<Body>): string | undefined;
  /** The image that the status tells clients to expect, unless the spec makes the catalog unavailable. */
  advertisedImage(catalog: Resource<Partial<Body>>): string | undefined;
  statusFor(state: CatalogState, catalog: Resource<Body>, now: number): NonNullable<Body['status']>;
}

export function servedImage({ metadata }: Resource): string | undefined {
  return metadata.annotations?.[SERVED];
}

/** Falls back to the status, because the annotation is missing after a move from upstream or a `kubectl replace`. */
export function sourceToServe(
  catalogApi: CatalogApi,
  catalog: Resource,
  settings: CatalogSettings,
): Source | undefined {
  const ref = servedImage(catalog) ?? (isDeleting(catalog) ? undefined : catalogApi.advertisedImage(catalog));
  return ref ? { ...catalogApi.sourceOf(catalog, settings), ref } : undefined;
}

export function digestOf(image: string): string {
  return image.slice(image.lastIndexOf('@') + 1);
}

export function baseUrl({ metadata }: Resource, { url }: CatalogSettings): string | undefined {
  return url && `${url}/catalogs/${metadata.name}`;
}

/** Rounds down to whole seconds, because Go's clients drop anything finer. */
export function timestamp(now: number): string {
  return new Date(now).toISOString().replace(/\.\d+/, '');
}
