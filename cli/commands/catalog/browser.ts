/** What the commands need from the project that knows the catalogs. `cli/main.ts` joins the two. */
import type { KubernetesClient } from '../../../activities/kubernetes/client.ts';
import { combineExitCodes, EXIT, type ExitCode } from '../../client/exit.ts';
import { note } from '../../client/output.ts';
import type { Session } from '../../client/session.ts';
import type { CommonOptions } from '../../client/verb.ts';

export interface CatalogOptions extends CommonOptions {
  catalog?: string[];
  url?: string;
  caFile?: string | undefined;
}

/** `deprecation` is the catalog's message. `installModes` is undefined if the catalog does not say. */
export interface Listing {
  name: string;
  catalog: string;
  priority: number;
  displayName: string | undefined;
  summary: string | undefined;
  defaultChannel: string | undefined;
  version: string | undefined;
  installModes: string[] | undefined;
  deprecation: string | undefined;
  channels: { name: string; version: string | undefined; deprecation: string | undefined }[];
  versions: {
    version: string;
    channels: string[];
    installModes: string[] | undefined;
    dependencies: string[];
    deprecation: string | undefined;
  }[];
  malformed: string[];
}

interface Found {
  items: Listing[];
  /** The catalogs that could not be read. */
  problems: { catalog: string; message: string; outage: 'unreachable' | 'timeout' | undefined }[];
}

export interface Browser {
  /** The names of the catalogs that it reads. */
  catalogs: string[];
  search(words: readonly string[]): Promise<Found>;
  show(name: string, namespace: string | undefined): Promise<Found & { manifest?: object; notes: string[] }>;
  packageNames(): Promise<string[]>;
}

export type LoadBrowser = () => Promise<{
  openBrowser(this: void, api: KubernetesClient, options: CatalogOptions, signal: AbortSignal): Promise<Browser>;
}>;

export async function browserIn(session: Session<CatalogOptions>, load: LoadBrowser): Promise<Browser> {
  const { openBrowser } = await load();
  const { options, env } = session;
  const caFile = options.caFile ?? env.text('STEWARD_CATALOG_CA_FILE');
  return session.askCluster((api, signal) => openBrowser(api, { ...options, caFile }, signal));
}

export function reportProblems({ problems }: Found): ExitCode {
  for (const { catalog, message } of problems) note(`The catalog ${catalog} cannot be read: ${message}`);
  return combineExitCodes(problems.map(({ outage }) => EXIT[outage ?? 'failed']));
}

/** Ends a sentence that says that nothing was found. */
export function whereSought({ catalogs }: Browser): string {
  return catalogs.length > 0 ? ` in ${catalogs.join(', ')}` : ': the cluster has no available catalog';
}

export function modesOf(installModes: string[] | undefined): string {
  return installModes ? installModes.join(',') || 'none' : 'unknown';
}
