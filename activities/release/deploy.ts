/** Adds a revision to a release: with Helm if Helm can apply it correctly, and otherwise directly. */
import { StaleError } from '../../resources/errors.ts';
import { objectReferenceOf } from '../../resources/event.ts';
import { controlledBy } from '../../resources/object.ts';
import type { Call } from '../call.ts';
import { chartOf, fitsInSecret } from '../helm/chart.ts';
import { applyDirectly } from '../helm/direct-apply.ts';
import { helmCanApply } from '../helm/helm-limits.ts';
import { Helm, HelmError, type HelmConfig } from '../helm/helm.ts';
import { nameObjectIn, type LiveObject, type LiveObjects } from '../helm/live-objects.ts';
import { readChange, type ReleaseChange } from '../helm/release-change.ts';
import type { RevisionDraft } from '../helm/revision-writer.ts';
import { lastGood } from '../helm/revisions.ts';
import type { KubernetesClient } from '../kubernetes/client.ts';
import { recordEvent } from '../kubernetes/events.ts';
import { ensureNamespace } from '../kubernetes/namespaces.ts';
import { createBundledNamespace, prepareForHelm } from './apply.ts';
import { checkFields } from './field-check.ts';
import { eventMessages } from './messages.ts';
import { ownerOf, ownershipMarks, type ReleaseOwner } from './ownership.ts';
import type { ReleaseState } from './state.ts';
import { prepareRollback, restoreCrds, rollbackTarget } from './undo.ts';

export class Deployer {
  readonly #api: KubernetesClient;
  readonly #helm: Helm;
  readonly #timeLimit: number;

  constructor(api: KubernetesClient, config: HelmConfig) {
    this.#api = api;
    this.#helm = new Helm(config, api);
    this.#timeLimit = config.timeLimit;
  }

  async deploy(verb: 'install' | 'upgrade', state: ReleaseState, call: Call): Promise<void> {
    const { owner, history, prepared } = state;
    if (!prepared) throw new StaleError(`there is nothing to ${verb}`);
    const { target, change, objects } = prepared;
    const { namespace } = target;
    await this.#warn(owner, 'UnknownField', await checkFields(prepared), call);
    if (target.createsNamespace) {
      await createBundledNamespace(prepared);
      await ensureNamespace(this.#api, namespace, call);
    }

    // Helm compares with the last good revision alone, and would leave behind what a failed one has added.
    const followsFailure = history.at(-1) !== lastGood(history);
    const skipsHelm = followsFailure || !suitsHelm(state) || (verb === 'install' && target.installsDirectly);
    const chart = skipsHelm ? undefined : chartOf(target.chart, target.objects);
    if (!chart || !fitsInSecret(chart) || !(await helmCanApply(change, objects))) {
      const draft = { verb, namespace, chart: target.chart, objects: target.objects };
      return this.#applyDirectly(draft, change, state, call);
    }

    await prepareForHelm(prepared, owner);
    try {
      await this.#helm[verb]({ name: owner.resource.metadata.name, namespace }, chart, call);
    } catch (error) {
      if (error instanceof HelmError) await nameRefusedObject(error, change, objects);
      throw error;
    }
  }

  async rollBack(state: ReleaseState, objects: LiveObjects, call: Call): Promise<void> {
    const { owner, history } = state;
    const [good, failed] = [lastGood(history), history.at(-1)];
    if (!good || !failed) throw new StaleError('there is no revision to roll back to');
    await restoreCrds(history, owner, objects);
    const target = await rollbackTarget(history, owner, objects);
    const all = await readChange(history, target.objects, objects);
    const change = { ...all, dropped: all.dropped.filter(({ manifest }) => target.isOurs(manifest)) };

    const { namespace } = good;
    // Helm undoes only the last revision.
    const withHelm = suitsHelm(state) && change.revisions.length === 2 && (await helmCanApply(change, objects));
    if (withHelm && (await prepareRollback(failed, good, target, objects))) {
      return this.#helm.rollBack({ name: owner.resource.metadata.name, namespace }, good.number, call);
    }
    const draft = { verb: 'rollback', namespace, chart: good.chart, objects: target.objects } as const;
    return this.#applyDirectly(draft, change, state, call);
  }

  async #warn(owner: ReleaseOwner, reason: string, findings: readonly string[], call: Call): Promise<void> {
    for (const message of eventMessages(findings)) {
      call.checkDeadline();
      const event = { about: objectReferenceOf(owner.resource), type: 'Warning', reason, message } as const;
      await recordEvent(this.#api, event, call.writeSignal);
    }
  }

  #applyDirectly(
    content: Pick<RevisionDraft, 'verb' | 'namespace' | 'chart' | 'objects'>,
    change: ReleaseChange,
    { owner, history }: ReleaseState,
    call: Call,
  ): Promise<void> {
    const { labels } = ownershipMarks(owner, content.namespace);
    const draft = {
      ...content,
      name: owner.resource.metadata.name,
      history,
      owner: controlledBy(owner.resource),
      labels,
    };
    const owns = (live: LiveObject) => ownerOf(live, owner, false).type === 'self';
    return applyDirectly(this.#api, { draft, change, owns, account: owner.account, timeLimit: this.#timeLimit }, call);
  }
}

/** Helm stores a release as the user that writes its objects, and cannot prune what another installer has left. */
function suitsHelm({ owner, inherited }: ReleaseState): boolean {
  return !owner.account && !inherited;
}

/** Helm does not say which object it failed to create. A dry run of that one gets the answer that Helm quotes. */
async function nameRefusedObject(error: HelmError, { applied }: ReleaseChange, objects: LiveObjects): Promise<void> {
  try {
    for (const { manifest, live } of applied) {
      const refusal = live || (await objects.get(manifest)) ? undefined : await objects.refusalToCreate(manifest);
      if (refusal && error.message.includes(refusal.message)) return nameObjectIn(error, manifest);
    }
  } catch {
    // Helm's own error says more than a failed attempt to explain it.
  }
}
