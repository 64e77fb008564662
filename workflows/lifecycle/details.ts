import { formatTime } from './notice.ts';
import type { Notice, Status } from './protocol.ts';

/** A workflow's status as Markdown, for the "Current Details" of the Temporal UI. */
export function detailsOf(
  { phase, reason, message, failures, nextPassAt, recent }: Status,
  nextCause?: string,
  notice?: Notice,
): string {
  const lastError = recent.findLast(({ outcome }) => outcome === 'failed' || outcome === 'blocked');
  const facts = [
    `**Phase:** ${phase}${reason ? `, ${text(reason)}` : ''}${notice?.since ? `, since ${notice.since}` : ''}`,
    message && `**Message:** ${text(message)}`,
    notice && `**What to do:** ${prose(notice.whatToDo)} Then run ${text(notice.thenRun)}`,
    failures > 0 && `**Failures in a row:** ${failures}`,
    lastError &&
      lastError !== recent.at(-1) &&
      `**Last error:** ${formatTime(lastError.startedAt)}, ${text(lastError.message)}`,
    `**Next pass:** ${nextPassAt ? `${formatTime(nextPassAt)} (${nextCause})` : phase === 'Reconciling' ? 'under way' : 'when something changes'}`,
  ];
  const passes = recent
    .toReversed()
    .map(
      ({ startedAt, causes, outcome }) => `- ${formatTime(startedAt)}: ${outcome}, after ${text(causes.join(', '))}`,
    );
  return [...facts, passes.length > 0 && '**Recent passes:**', passes.join('\n')].filter(Boolean).join('\n\n');
}

/** Messages quote users and outside systems. A code span keeps such text from becoming a link, an image or markup. */
function text(value: string | undefined): string {
  return value ? `\`${value.replace(/\s+/g, ' ').replaceAll('`', "'")}\`` : '';
}

/** A controller's advice is plain text, in which a placeholder such as `<name>` must not vanish as a tag. */
function prose(value: string): string {
  return value.replace(/[\\`*_<>[\]]/g, '\\$&');
}
