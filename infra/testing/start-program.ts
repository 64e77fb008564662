import { SECOND } from '../../resources/duration.ts';
import { KIND_MISMATCH } from '../../workers/program/mistakes/served-kinds.ts';
import type { Daemon } from '../sandbox/stack/daemon.ts';
import { parseLogLine } from '../sandbox/log-lines.ts';

/** Starts the program, and shows the test's author the wrong plurals that would otherwise be only in its log. */
export async function startProgram(daemon: Daemon): Promise<void> {
  const mismatches = () =>
    daemon
      .log()
      .split('\n')
      .flatMap((line) => parseLogLine(line) ?? [])
      .filter(({ reason }) => reason === KIND_MISMATCH);

  const neverReady = new AbortController();
  const poll = setInterval(() => {
    const fatal = mismatches().find(({ level }) => level === 'error');
    if (fatal) neverReady.abort(new Error(fatal.msg));
  }, SECOND / 4);
  await daemon.start(neverReady.signal).finally(() => clearInterval(poll));
  for (const { msg } of mismatches()) process.stderr.write(`Warning: ${msg}\n`);
}
