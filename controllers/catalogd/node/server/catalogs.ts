import type { ApiVersion } from '../../catalog.ts';
import type { Content } from '../store/content.ts';

export interface ServedContent extends Content {
  /** For `Last-Modified`: in milliseconds, but a whole second. */
  since: number;
}

/** All that the server knows of the cluster. */
export interface Catalogs {
  /**
   * What a catalog serves now. Asked for each request, with a valid Kubernetes name. The signal is the request's, so
   * do not tie a fetch to it. Undefined gives a 404. If this is late or rejects, the answer is 503.
   */
  lookup(api: ApiVersion, name: string, signal: AbortSignal): Promise<ServedContent | undefined>;
}
