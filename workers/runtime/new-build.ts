/**
 * Asks for a pass on each resource whose last pass ran on an older build, so that a bug fix reaches resources that
 * would otherwise get no further pass. The worker does this, because the dispatcher does not know the build.
 *
 * Guarantees: two builds that run side by side never hand a resource back and forth.
 * Assumes: a worker runs the requested pass only if its build is newer than the last pass's, which `Admission` checks.
 */
import { pause } from '../../lib/async.ts';
import { backoff } from '../../resources/backoff.ts';
import { isNewerBuild, type Build } from '../../resources/controller-config.ts';
import { SECOND } from '../../resources/duration.ts';
import { messageOf } from '../../resources/errors.ts';
import type { ListedWorkflow } from '../temporal/executions.ts';
import { Pacer } from '../temporal/pacer.ts';
import type { ProcessHost } from './host.ts';

const FIRST_WAIT = 2 * SECOND;

/** Runs until the process drains. Call it once the worker polls. */
export async function rollOutBuild(host: ProcessHost): Promise<void> {
  const { admission, claimed, log, settings, signal } = host;
  for (let round = 1; await claimed.waitUntilPassing(signal); round++) {
    let unfinished = false;
    for (const [controller, build] of admission.builds) {
      try {
        const signalled = await signalOutdated(controller, build, host);
        if (signalled > 0) log.info({ controller, signalled, build: build.id }, 'asked for a pass on this build');
        unfinished ||= signalled > 0;
      } catch (error) {
        log.debug({ controller, error: messageOf(error) }, 'could not look for resources that this build has not seen');
        unfinished = true;
      }
    }
    // Keep looking even when none is left, because an old replica may still run the pass for an edit.
    await pause(backoff(round, FIRST_WAIT, unfinished ? settings.compareInterval : settings.relistInterval), signal);
  }
}

async function signalOutdated(controller: string, build: Build, host: ProcessHost): Promise<number> {
  const { workflowsOf, settings, signal } = host;
  const workflows = workflowsOf(controller);
  // A workflow that is in a pass or about to retry reaches this build by itself, or is found in a later round.
  const isOutdated = (run: ListedWorkflow | undefined): run is ListedWorkflow & { uid: string } =>
    run?.uid !== undefined && run.phase !== 'Reconciling' && run.phase !== 'Retrying' && isNewerBuild(build, run.build);

  let signalled = 0;
  for (const [workflowId, listed] of await workflows.list({ pacer: new Pacer(signal), signal })) {
    if (signal.aborted) break;
    if (!isOutdated(listed)) continue;
    // Another replica may have signalled the workflow since the list was made.
    const run = await workflows.find(workflowId);
    if (!isOutdated(run)) continue;
    await workflows.announceBuild(workflowId, run.uid, run.phase === 'Deleting');
    signalled++;
    await pause(SECOND / settings.backgroundRate, signal);
  }
  return signalled;
}
