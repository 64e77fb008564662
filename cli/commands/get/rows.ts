import { truncate } from '../../../resources/event.ts';
import type { Entry } from '../../client/listing.ts';
import { badge, relativeTime, type Text } from '../../client/output.ts';
import { nextPassOf } from '../../client/status.ts';
import type { Change } from './changes.ts';

type TableFormat = 'table' | 'wide';

const COLUMNS = {
  table: ['RESOURCE', 'PHASE', 'REASON', 'LAST PASS', 'NEXT PASS', 'MESSAGE'],
  wide: ['RESOURCE', 'KIND', 'PHASE', 'REASON', 'SINCE', 'LAST PASS', 'NEXT PASS', 'PASSES', 'FAILURES', 'MESSAGE'],
} as const;

export function headerOf(format: TableFormat): readonly Text[] {
  return COLUMNS[format];
}

export function rowOf({ entry, gone }: Change, format: TableFormat): Text[] {
  const state = gone ? undefined : entry.state;
  const message = state ? messageOf(entry) : (entry.unmanaged ?? '');
  const cells = {
    RESOURCE: entry.workflowId,
    KIND: entry.controller.kind.kind,
    PHASE: state && badge(state.phase),
    REASON: state ? state.reason : gone ? 'Gone' : entry.unmanaged ? 'NotManaged' : 'NoWorkflow',
    SINCE: state?.since && relativeTime(state.since),
    'LAST PASS': state?.lastPass && relativeTime(state.lastPass.startedAt),
    'NEXT PASS': nextPassOf(state),
    PASSES: state?.passes.toString(),
    FAILURES: state?.failures.toString(),
    MESSAGE: format === 'wide' ? message : truncate(message, 100),
  };
  return COLUMNS[format].map((column) => cells[column] ?? '-');
}

function messageOf({ state, unseenChange, unchecked }: Entry): string {
  const message = state?.message ?? '';
  if (unchecked) return `(not compared with the object) ${message}`;
  return unseenChange && unseenChange !== message ? `(a change has not been seen yet) ${message}` : message;
}
