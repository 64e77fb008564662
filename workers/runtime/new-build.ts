/**
 * Brings a new build to the resources that would otherwise never get another pass, so that a bug fix lands.
 *
 * The worker does this, not the dispatcher, because only it knows its build. It signals each workflow whose last pass
 * ran on an older build. Whichever worker gets that signal runs a pass only if its own build is newer than that one, so
 * the build in a memo only moves forward, and two builds side by side never hand a resource back and forth.
 */
import { pause } from '../../lib/async.ts';
import { backoff } from '../../resources/backoff.ts';
import { isNewerBuild, type Build } from '../../resources/controller-config.ts';
import { SECOND } from '../../resources/duration.ts';
import { messageOf } from '../../resources/errors.ts';
import type { ListedWorkflow } from '../temporal/executions.ts';
import { WorkflowClient } from '../temporal/workflows.ts';
import type { ProcessHost } from './host.ts';

const FIRST_WAIT = 2 * SECOND;

/** Runs until the process drains. Call it once the worker polls. */
export async function spreadBuild(host: ProcessHost): Promise<void> {
  const { admission, claimed, log, settings, signal } = host;
  for (let round = 1; await claimed.passing(signal); round++) {
    let unfinished = false;
    for (const [controller, build] of admission.builds) {
      try {
        const signalled = await signalOutdated(
          new WorkflowClient(host.temporal, controller, host.program.name),
          build,
          host,
        );
        if (signalled > 0) log.info({ controller, signalled, build: build.id }, 'asked for a pass on this build');
        unfinished ||= signalled > 0;
      } catch (error) {
        log.debug({ controller, error: messageOf(error) }, 'could not look for resources that this build has not seen');
        unfinished = true;
      }
    }
    // Even with none left, an old replica may yet run the pass for an edit.
    await pause(backoff(round, FIRST_WAIT, unfinished ? settings.compareInterval : settings.relistInterval), signal);
  }
}

async function signalOutdated(
  workflows: WorkflowClient,
  build: Build,
  { settings, signal }: ProcessHost,
): Promise<number> {
  // One that is in a pass or about to retry gets to this build by itself, or is found in a later round.
  const isOutdated = (run: ListedWorkflow | undefined): run is ListedWorkflow & { uid: string } =>
    run?.uid !== undefined && run.phase !== 'Reconciling' && run.phase !== 'Retrying' && isNewerBuild(build, run.build);

  let signalled = 0;
  for (const [workflowId, listed] of await workflows.list()) {
    if (signal.aborted) break;
    if (!isOutdated(listed)) continue;
    // Another replica may have been there since the list was made.
    const run = await workflows.find(workflowId);
    if (!isOutdated(run)) continue;
    await workflows.announceBuild(workflowId, run.uid, run.phase === 'Deleting');
    signalled++;
    await pause(SECOND / settings.backgroundRate, signal);
  }
  return signalled;
}
