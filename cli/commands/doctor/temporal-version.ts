import type { TemporalClient } from '../../../workers/temporal/client.ts';
import { failed, ok, skipped, warning, type CheckResult } from './finding.ts';

/** The first release that stores user metadata, in which timers have their summaries. */
const OLDEST_MINOR = 25;
/** The first release that has task queue priorities switched on by default. */
const PRIORITIES_MINOR = 31;

export async function checkVersion(temporal: TemporalClient): Promise<CheckResult> {
  const { serverVersion } = await temporal.call(({ workflowService }) => workflowService.getSystemInfo({}));
  return judgeVersion(temporal.address, serverVersion);
}

export function judgeVersion(address: string, version: string): CheckResult {
  const [, major, minor] = (/^v?(\d+)\.(\d+)/.exec(version) ?? []).map(Number);
  if (!major || minor === undefined) return skipped(address, 'the server does not give its version');
  // A build such as 1.31.0-150.0 comes before 1.31.0, and lacks its defaults.
  const released = /^v?\d+\.\d+\.0-/.test(version) ? minor - 1 : minor;
  const isBefore = (wanted: number) => major === 1 && released < wanted;
  const upgrade = `Upgrade Temporal to 1.${PRIORITIES_MINOR} or later`;

  if (isBefore(OLDEST_MINOR)) {
    return failed(address, `Temporal ${version}, and Steward needs at least 1.${OLDEST_MINOR}`, `${upgrade}.`);
  }
  if (isBefore(PRIORITIES_MINOR)) {
    const message = `Temporal ${version} ignores priorities by default, so fresh changes may wait behind retries`;
    return warning(address, message, `${upgrade}, or turn matching.useNewMatcher on where the server has it.`);
  }
  return ok(address, `Temporal ${version}`);
}
