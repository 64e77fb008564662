/** Detects that the process was paused, as by SIGSTOP, on a suspended VM, or on a node that is out of memory. */
import { SECOND } from '../../resources/duration.ts';

/** Slightly less than the time that Temporal takes to notice a missed heartbeat. */
const MIN_STALL = 4 * SECOND;

let tickedAt = Date.now();
let resumedAt = 0;
setInterval(tick, SECOND / 2).unref();

export function hasStalledSince(time: number): boolean {
  // A reply that arrived during the stall may be handled before the timer fires.
  tick();
  return resumedAt > time;
}

function tick(): void {
  const now = Date.now();
  if (now - tickedAt > MIN_STALL) resumedAt = now;
  tickedAt = now;
}
