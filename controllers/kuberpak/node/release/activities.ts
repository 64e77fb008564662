/** Keeps an instance's Helm release. The activities take its name and read the manifests for themselves. */
import PQueue from 'p-queue';
import { Helm, type HelmConfig } from '../../../../activities/helm/helm.ts';
import { LiveObjects } from '../../../../activities/helm/live-objects.ts';
import { lastGood } from '../../../../activities/helm/revisions.ts';
import { hasStatus } from '../../../../activities/kubernetes/api-error.ts';
import { ensureNamespace } from '../../../../activities/kubernetes/namespaces.ts';
import { StaleError, type Call, type KubernetesClient } from '../../../../index.ts';
import { basisOf, type Found } from '../../decision.ts';
import type { FailureReason, Problem } from '../../problem.ts';
import { prepare, repair } from './apply.ts';
import { problemOf } from './failure.ts';
import { findReleases } from './find-release.ts';
import { missingOwners } from './safeguards.ts';
import { readReleaseState, type InstanceRef, type ReleaseSettings, type ReleaseState } from './state.ts';
import { discard, prepareRollback } from './undo.ts';

export type { InstanceRef as Subject };

export interface ReleaseActionInput extends InstanceRef {
  /** Of the inspection that called for it. */
  basis: string;
}

export interface HelmOptions extends HelmConfig, ReleaseSettings {
  /** How many Helm processes may run at once. */
  concurrency: number;
}

export type HelmActivities = ReturnType<typeof createHelmActivities>;

type Write = (input: ReleaseActionInput, call: Call) => Promise<Problem | undefined>;

/** For a write that holds whatever has happened since, and must be made even if the step is called off. */
const REGARDLESS: Call = {
  signal: new AbortController().signal,
  writeSignal: new AbortController().signal,
  checkDeadline() {},
  checkpoint() {},
  lastCheckpoint: undefined,
};

export function createHelmActivities(api: KubernetesClient, options: HelmOptions) {
  const helm = new Helm(options, api);
  const helmRuns = new PQueue({ concurrency: options.concurrency });

  /** Every write looks again, and guards the CRDs before anything else. Its failure is its result. */
  function write(
    action: (now: ReleaseState, objects: LiveObjects, call: Call) => Promise<unknown>,
    as?: FailureReason,
  ): Write {
    return async (input, call) => {
      const now = await readReleaseState(api, options, input, call);
      if (basisOf(now.found) !== input.basis) throw new StaleError(`release ${input.name} changed during the pass`);
      const objects = new LiveObjects(api, now.history.at(-1)?.namespace ?? '', call);
      try {
        for (const { live, patch } of now.safeguards) await objects.patch(live, patch);
        await action(now, objects, call);
        return undefined;
      } catch (error) {
        call.signal.throwIfAborted();
        if (error instanceof StaleError) throw error;
        if (hasStatus(error, 409)) throw new StaleError(`an object of release ${input.name} changed during the pass`);
        return problemOf(error, as ?? 'ReconcileFailed', now);
      }
    };
  }

  /** The instance may be deleted while Helm runs. Its new Secret then still needs the owner, to be collected. */
  function withHelm(
    action: (now: ReleaseState, objects: LiveObjects, call: Call) => Promise<void>,
    as: FailureReason,
  ): Write {
    const run = write(async (now, objects, call) => {
      try {
        await action(now, objects, call);
      } finally {
        const { history } = await findReleases(api, now.instance, REGARDLESS.signal);
        const secrets = new LiveObjects(api, '', REGARDLESS);
        // The next inspection finds any that this misses.
        await Promise.allSettled(missingOwners(now.instance, history).map((one) => secrets.patch(one.live, one.patch)));
      }
    }, as);
    return (input, call) => helmRuns.add(() => run(input, call));
  }

  function deploy(verb: 'install' | 'upgrade', as: FailureReason): Write {
    return withHelm(async ({ instance, work }, _, call) => {
      if (!work) throw new StaleError(`there is nothing to ${verb}`);
      const { namespace } = work.target;
      await prepare(work, instance);
      await ensureNamespace(api, namespace, call);
      await helm[verb]({ name: instance.metadata.name, namespace }, work.chart, call);
    }, as);
  }

  return {
    inspect: async (instanceRef: InstanceRef, call: Call): Promise<Found> =>
      (await readReleaseState(api, options, instanceRef, call)).found,

    secure: write(async () => {}),
    install: deploy('install', 'InstallFailed'),
    upgrade: deploy('upgrade', 'UpgradeFailed'),
    repair: write(async ({ work }) => work && repair(work)),
    discard: write(({ history, instance }, objects) => discard(history, instance, objects), 'InstallFailed'),

    abandon: write(async ({ history }, objects) => {
      const last = history.at(-1);
      if (last) await objects.patch(last.secret, last.asFailed('Helm was cut off'));
    }),

    rollBack: withHelm(async ({ instance, history }, objects, call) => {
      const [good, failed] = [lastGood(history), history.at(-1)];
      if (!good || !failed) throw new StaleError('there is no revision to roll back to');
      await prepareRollback(failed, good, instance, objects);
      await helm.rollBack({ name: instance.metadata.name, namespace: good.namespace }, good.number, call);
    }, 'UpgradeFailed'),
  };
}
