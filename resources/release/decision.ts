/** Decides the next action on a Helm release, from an inspection of the cluster. */
import { SECOND } from '../duration.ts';
import type { Problem } from './problem.ts';

/** A Helm process that outlived its worker may finish long before its time limit, and no event reports that. */
const PENDING_POLL = 2 * SECOND;

export interface Inspection {
  /** The release's last revision. Absent if there is no release. */
  release?: Release | undefined;
  /** The bundle's content. Absent if it is unusable, or if none was asked for. */
  content?: Content | undefined;
  /** The installed bundle and the desired one, with their digests, if a revision has worked and the content differs. */
  upgrade?: { from: string; to: string } | undefined;
  problem?: Problem | undefined;
  /** The names of the objects that lack a safeguard: CRDs that could be deleted, and Secrets that have no owner. */
  exposed: string[];
  /** The messages of the Events to record before the content is installed. */
  crdWarnings?: string[];
}

export type Release = { revision: number } & (
  | { state: 'deployed' }
  /** `expiresIn` is the time in milliseconds until the Helm process that wrote the revision has certainly ended. */
  | { state: 'pending'; status: string; expiresIn: number }
  /** `undo` is absent if only another upgrade can fix the release, as after a failed rollback. */
  | { state: 'failed'; undo?: 'discard' | 'rollBack' | undefined }
);

export interface Content {
  digest: string;
  /** Whether the last revision has exactly these objects. */
  released: boolean;
  /** The names of the released objects that are missing or were edited. */
  drifted: string[];
  /** Set if Steward only observes, and cannot tell of some other objects whether they have drifted. */
  undecided?: boolean;
}

export type Action = 'secure' | 'abandon' | 'discard' | 'rollBack' | 'install' | 'upgrade' | 'repair';

export interface PassProgress {
  /** The actions that this pass has already tried on the same revision and content. */
  tried: readonly Action[];
  /** A problem that this pass has already met. */
  problem?: Problem | undefined;
  /** Content that the API server rejected in an earlier pass. */
  rejection?: Rejection | undefined;
}

export interface Rejection {
  digest: string;
  message: string;
}

/** If neither field is set, nothing is left to do. */
export type Decision = { action: Action; problem?: undefined } | { action?: undefined; problem?: Problem };

export function decide(
  { release, content, exposed, ...inspection }: Inspection,
  { tried, rejection, ...pass }: PassProgress,
): Decision {
  // These cases come first and need no content, so that a broken bundle cannot delay a safeguard or a recovery.
  if (exposed.length > 0 && !tried.includes('secure')) return { action: 'secure' };
  if (release?.state === 'pending') {
    if (release.expiresIn <= 0) return { action: 'abandon' };
    // This pass's own Helm run was interrupted. Report that error, instead of only saying that the pass is waiting.
    if (pass.problem?.remedy === 'retry') return { problem: pass.problem };
    const message = `revision ${release.revision} is ${release.status}: waiting for Helm to finish, or to reach its time limit`;
    const delay = Math.min(release.expiresIn, PENDING_POLL);
    return { problem: { reason: 'ErrorGettingReleaseState', message, remedy: 'wait', delay } };
  }
  if (release?.state === 'failed' && release.undo && !tried.includes(release.undo)) return { action: release.undo };

  const problem = pass.problem ?? inspection.problem;
  if (problem) return { problem };
  if (!content) return {};

  if (release?.state === 'deployed' && content.released) {
    return content.drifted.length > 0 && !tried.includes('repair') ? { action: 'repair' } : {};
  }
  if (rejection?.digest === content.digest) {
    const reason = release ? 'UpgradeFailed' : 'InstallFailed';
    return { problem: { reason, message: rejection.message, remedy: 'person', rejected: content.digest } };
  }
  return { action: release ? 'upgrade' : 'install' };
}

/** Whether a plan has anything to say about the release's objects. */
export function needsPreview({ content }: Inspection): boolean {
  return content !== undefined && (!content.released || content.drifted.length > 0 || content.undecided === true);
}

export function formatRejection({ digest, message }: Rejection): string {
  return `${digest} ${message}`;
}

export function parseRejection(annotation = ''): Rejection | undefined {
  const [, digest, message] = /^(\S+) (.+)$/s.exec(annotation) ?? [];
  return digest && message ? { digest, message } : undefined;
}

/** Summarises what a decision was based on. A write activity fails as stale if this has changed. */
export function basisOf({ release, content }: Inspection): string {
  return [release?.revision ?? 0, release?.state ?? 'none', content?.digest ?? 'none'].join('/');
}
