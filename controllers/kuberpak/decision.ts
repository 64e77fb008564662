/** What to do about an instance, given what was found in the cluster. */
import { SECOND } from '../../workflows/api/index.ts';
import type { Problem } from './problem.ts';

/** A Helm that outlived its worker may finish long before its limit, and nothing would tell us. */
const PENDING_POLL = 2 * SECOND;

export interface Found {
  /** The release's last revision. Absent if there is no release. */
  release?: Release | undefined;
  /** Absent if there is a problem with it, or the Bundle was not looked at. */
  content?: Content | undefined;
  problem?: Problem | undefined;
  /** Titles of CRDs that could be deleted, and of release Secrets that would be left behind. */
  exposed: string[];
}

export type Release = { revision: number } & (
  | { state: 'deployed' }
  /** `expiresIn` counts down to when the Helm that wrote it is certain to have ended. */
  | { state: 'pending'; status: string; expiresIn: number }
  /** `undo` is absent if the only way out is forward, as after a rollback that failed. */
  | { state: 'failed'; undo?: 'discard' | 'rollBack' | undefined }
);

export interface Content {
  digest: string;
  /** Whether the last revision has exactly these objects. */
  released: boolean;
  /** Titles of the released objects that are missing or were edited. */
  drifted: string[];
}

export type Action = 'secure' | 'abandon' | 'discard' | 'rollBack' | 'install' | 'upgrade' | 'repair';

export interface PassProgress {
  /** What this pass has already done about the same revision and content. */
  tried: readonly Action[];
  /** What this pass has run into. */
  problem?: Problem | undefined;
  /** Content that an earlier pass found to be rejected. */
  rejection?: Rejection | undefined;
}

export interface Rejection {
  digest: string;
  message: string;
}

/** With neither field, the instance is installed. */
export type Decision = { action: Action; problem?: undefined } | { action?: undefined; problem?: Problem };

export function decide(
  { release, content, exposed, ...found }: Found,
  { tried, rejection, ...pass }: PassProgress,
): Decision {
  // These come first and need no content, so that a broken Bundle leaves no CRD exposed and no release half done.
  if (exposed.length > 0 && !tried.includes('secure')) return { action: 'secure' };
  if (release?.state === 'pending') {
    if (release.expiresIn <= 0) return { action: 'abandon' };
    // Our own Helm was cut off, and people should hear why.
    if (pass.problem?.remedy === 'retry') return { problem: pass.problem };
    const message = `revision ${release.revision} is ${release.status}: waiting for Helm to finish, or to reach its time limit`;
    const delay = Math.min(release.expiresIn, PENDING_POLL);
    return { problem: { reason: 'ErrorGettingReleaseState', message, remedy: 'wait', delay } };
  }
  if (release?.state === 'failed' && release.undo && !tried.includes(release.undo)) return { action: release.undo };

  const problem = pass.problem ?? found.problem;
  if (problem) return { problem };
  if (!content) throw new Error('neither content nor a problem was found');

  if (release?.state === 'deployed' && content.released) {
    return content.drifted.length > 0 && !tried.includes('repair') ? { action: 'repair' } : {};
  }
  if (rejection?.digest === content.digest) {
    const reason = release ? 'UpgradeFailed' : 'InstallFailed';
    return { problem: { reason, message: rejection.message, remedy: 'person', rejected: content.digest } };
  }
  return { action: release ? 'upgrade' : 'install' };
}

export function formatRejection({ digest, message }: Rejection): string {
  return `${digest} ${message}`;
}

export function parseRejection(annotation = ''): Rejection | undefined {
  const [, digest, message] = /^(\S+) (.+)$/s.exec(annotation) ?? [];
  return digest && message ? { digest, message } : undefined;
}

/** A write is refused unless this is still what it finds. */
export function basisOf({ release, content }: Found): string {
  return [release?.revision ?? 0, release?.state ?? 'none', content?.digest ?? 'none'].join('/');
}
