/** Fits a list of findings into a condition's message, or into Events. */
import { truncate } from '../../resources/event.ts';
import { MAX_MESSAGE } from '../../resources/release/problem.ts';

const SEPARATOR = '; ';
const MAX_EVENT_LENGTH = 1024;
const MAX_EVENTS = 10;

export function listing(title: string, items: readonly string[]): string {
  const [shown = [], ...rest] = batchesOf(items, MAX_MESSAGE - title.length - 100);
  const omitted = rest.length > 0 ? [`and ${rest.flat().length} more`] : [];
  return `${title}: ${[...shown, ...omitted].join(SEPARATOR)}`;
}

/** Joins the items into as few Event messages as possible. */
export function eventMessages(items: readonly string[]): string[] {
  const batches = batchesOf(items, MAX_EVENT_LENGTH);
  const omitted = batches.splice(MAX_EVENTS).flat().length;
  if (omitted > 0) batches.push([`${omitted} more findings are not shown`]);
  return batches.map((batch) => batch.join(SEPARATOR));
}

function batchesOf(items: readonly string[], maxLength: number): string[][] {
  const batches: string[][] = [];
  for (const item of items) {
    const last = batches.at(-1);
    if (last && [...last, item].join(SEPARATOR).length <= maxLength) last.push(item);
    else batches.push([truncate(item, maxLength)]);
  }
  return batches;
}
