/** The activities that change a Helm release. Each one reads the state, and so the manifests, for itself. */
import PQueue from 'p-queue';
import { StaleError } from '../../resources/errors.ts';
import { basisOf } from '../../resources/release/decision.ts';
import type { FailureReason, Problem } from '../../resources/release/problem.ts';
import type { Call } from '../call.ts';
import { LiveObjects } from '../helm/live-objects.ts';
import { hasStatus } from '../kubernetes/api-error.ts';
import type { KubernetesClient } from '../kubernetes/client.ts';
import { repair } from './apply.ts';
import { Deployer } from './deploy.ts';
import { problemOf } from './failure.ts';
import { findReleases } from './ownership.ts';
import { missingOwners } from './safeguards.ts';
import type { HelmSettings } from './settings.ts';
import type { OwnerRef, ReleaseState } from './state.ts';
import { discard } from './undo.ts';

/** `objects` writes as the owner's ServiceAccount if it has one, and `unconfined` as this process. */
type Action = (
  state: ReleaseState,
  writers: Record<'objects' | 'unconfined', LiveObjects>,
  call: Call,
) => Promise<unknown>;
/** `basis` is what `basisOf` returned for the inspection that led to this action. */
type Write<Input> = (input: Input & { basis: string }, call: Call) => Promise<Problem | undefined>;

/** A process has one client, and its controllers share one limit on the revisions that are applied at once. */
const queues = new WeakMap<KubernetesClient, PQueue>();

/** For a write that is correct whatever has happened since, and must be made even if the step is cancelled. */
const UNCANCELLABLE: Call = {
  signal: new AbortController().signal,
  writeSignal: new AbortController().signal,
  checkDeadline() {},
  checkpoint() {},
  lastCheckpoint: undefined,
};

export function createReleaseWrites<Input extends OwnerRef>(
  api: KubernetesClient,
  settings: HelmSettings,
  readState: (input: Input, call: Call) => Promise<ReleaseState>,
) {
  const deployer = new Deployer(api, settings);
  const helmRuns = queues.get(api) ?? new PQueue({ concurrency: settings.concurrency });
  queues.set(api, helmRuns);

  /** Every write reads the state again and applies the safeguards first. A failure is returned, not thrown. */
  function write(action: Action, reason: FailureReason = 'ReconcileFailed'): Write<Input> {
    return async (input, call) => {
      const state = await readState(input, call);
      if (basisOf(state.inspection) !== input.basis)
        throw new StaleError(`release ${input.name} changed during the pass`);
      const namespace = state.history.at(-1)?.namespace ?? '';
      const objects = new LiveObjects(api, namespace, call, state.owner.account);
      const unconfined = new LiveObjects(api, namespace, call);
      try {
        for (const { live, patch } of state.safeguards) await unconfined.patch(live, patch);
        await action(state, { objects, unconfined }, call);
        return undefined;
      } catch (error) {
        call.signal.throwIfAborted();
        if (error instanceof StaleError) throw error;
        if (hasStatus(error, 409)) throw new StaleError(`an object of release ${input.name} changed during the pass`);
        return problemOf(error, reason, state);
      }
    };
  }

  /** The owner may be deleted while Helm runs. The new Secret then still needs an owner, to be garbage-collected. */
  function withHelm(action: Action, reason: FailureReason): Write<Input> {
    const run = write(async (state, writers, call) => {
      try {
        await action(state, writers, call);
      } finally {
        const { history } = await findReleases(api, state.owner, UNCANCELLABLE.signal);
        const secrets = new LiveObjects(api, '', UNCANCELLABLE);
        // If a patch fails, the next inspection finds that Secret again.
        const patches = missingOwners(state.owner, history);
        await Promise.allSettled(patches.map(({ live, patch }) => secrets.patch(live, patch)));
      }
    }, reason);
    return (input, call) => helmRuns.add(() => run(input, call));
  }

  return {
    secure: write(async () => {}),
    install: withHelm((state, _, call) => deployer.deploy('install', state, call), 'InstallFailed'),
    upgrade: withHelm((state, _, call) => deployer.deploy('upgrade', state, call), 'UpgradeFailed'),
    rollBack: withHelm((state, { objects }, call) => deployer.rollBack(state, objects, call), 'UpgradeFailed'),
    repair: write(async ({ prepared }) => prepared && repair(prepared)),
    discard: write((state, { objects, unconfined }) => discard(state, objects, unconfined), 'InstallFailed'),

    abandon: write(async ({ history }, { unconfined }) => {
      const last = history.at(-1);
      if (last) await unconfined.patch(last.secret, last.withStatus('failed', 'Helm was cut off'));
    }),
  };
}
