import type { Status } from './protocol.ts';

/** A workflow's status as Markdown, for the "Current Details" of the Temporal UI. */
export function detailsOf(
  { phase, reason, message, failures, nextPassAt, recent }: Status,
  nextCause?: string,
): string {
  const lastError = recent.findLast(({ outcome }) => outcome === 'failed' || outcome === 'blocked');
  const facts = [
    `**Phase:** ${phase}${reason ? `, ${text(reason)}` : ''}`,
    message && `**Message:** ${text(message)}`,
    failures > 0 && `**Failures in a row:** ${failures}`,
    lastError &&
      lastError !== recent.at(-1) &&
      `**Last error:** ${time(lastError.startedAt)}, ${text(lastError.message)}`,
    `**Next pass:** ${nextPassAt ? `${time(nextPassAt)} (${nextCause})` : phase === 'Reconciling' ? 'under way' : 'when something changes'}`,
  ];
  const passes = recent
    .toReversed()
    .map(({ startedAt, causes, outcome }) => `- ${time(startedAt)}: ${outcome}, after ${text(causes.join(', '))}`);
  return [...facts, passes.length > 0 && '**Recent passes:**', passes.join('\n')].filter(Boolean).join('\n\n');
}

function time(iso: string): string {
  return `${iso.slice(0, 19).replace('T', ' ')} UTC`;
}

/** Messages quote users and outside systems. A code span keeps such text from becoming a link, an image or markup. */
function text(value: string | undefined): string {
  return value ? `\`${value.replace(/\s+/g, ' ').replaceAll('`', "'")}\`` : '';
}
