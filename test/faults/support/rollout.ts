/** A rollout over scaling groups on the simulated AWS, which is judged by that cloud's own log of calls. */
import { setTimeout as sleep } from 'node:timers/promises';
import { NodeVersion, ScalingGroup } from '../../../controllers/constellation/kinds.ts';
import { scalingGroup } from '../../../controllers/constellation/scaling-group.controller.ts';
import { changePolicy } from '../../../controllers/change-policy/change-policy.controller.ts';
import { SECOND } from '../../../resources/duration.ts';
import { APPROVE } from '../../../resources/object.ts';
import { reconcileSignal } from '../../../workflows/lifecycle/protocol.ts';
import { eventually } from '../../support/eventually.ts';
import { wave } from '../../support/rollouts.ts';
import { essence } from './sweep-scenarios.ts';

/** The approver takes this long, so that a wave that does not wait has moved by then. */
const READING_TIME = SECOND / 2;
/** Without it, the polling of a sweep's runs would take much of the processor from their rollouts. */
const POLL_PAUSE = SECOND / 3;

/** One group in the wave `canary`, and `size` groups in the wave `main`. All start on the image 1. */
export class Rollout {
  /** Each approval that was offered, by its ID, with the time at which the test gave it. */
  #offers = new Map();
  #provoked = new Set();
  #stack;
  #aws;
  #rules;

  /** @param rules `soak` is the canary's, in milliseconds. `size`, `limit` and `approval` are those of `main`. */
  constructor(stack, aws, name, rules) {
    [this.#stack, this.#aws, this.#rules, this.name] = [stack, aws, rules, name];
    this.canary = `${name}-canary`;
    this.main = Array.from({ length: rules.size }, (_, index) => `${name}-main-${index + 1}x`);
    this.ids = [this.canary, ...this.main];
    for (const id of this.ids) aws.addGroup(id, { image: aws.image(1) });
    // EC2 knows a group only by its template.
    this.templates = this.ids.map((id) => aws.templateOf(id).id);
  }

  /** Asks for this image. The first call creates the objects. Returns the policy. */
  async want(n) {
    const spec = { image: this.#aws.image(n) };
    this.#aws.addImage(spec.image);
    await (this.version ? this.version.patch({ spec }) : this.#create(spec));
    return this.policy;
  }

  async #create(spec) {
    const [stack, { name }, { soak, approval, limit }] = [this.#stack, this, this.#rules];
    const waves = [wave('canary', { soak: `${soak}ms` }), wave('main', { approval, maxConcurrent: limit })];
    this.policy = await stack.apply(changePolicy, {
      metadata: { name },
      spec: { controller: scalingGroup.name, selector: { matchLabels: { fleet: name } }, waves },
    });

    // A sweep deletes only the policy after a run, and groups that stayed would slow down the later runs.
    const { apiVersion, kind, metadata } = await this.policy.get();
    const ownerReferences = [{ apiVersion, kind, name, uid: metadata.uid }];
    this.version = await stack.apply(NodeVersion, { metadata: { name, ownerReferences }, spec });
    this.groups = await Promise.all(
      this.ids.map((id) => {
        const labels = { fleet: name, track: id === this.canary ? 'canary' : 'main' };
        const metadata = { name: id, labels, ownerReferences };
        return stack.apply(scalingGroup, { metadata, spec: { nodeImage: name, groupId: id } });
      }),
    );
  }

  /** Gives the pending approval, if it has been on offer for long enough. None is given twice. */
  async attend() {
    const { id, changes } = (await this.policy.get()).status?.pendingApproval ?? {};
    if (!id) return;
    if (!this.#offers.has(id)) this.#offers.set(id, { seenAt: Date.now(), images: changes.map(({ to }) => to) });
    const offer = this.#offers.get(id);
    if (offer.givenAt || Date.now() < offer.seenAt + READING_TIME) return;
    offer.givenAt = Date.now();
    await this.policy.annotate({ [APPROVE]: id });
  }

  /** Has the policy decide once during each change. Nothing else does, and a wrong count of the slots shows only then. */
  async provoke() {
    const open = this.changes().filter(({ ended }) => ended === Infinity);
    const unseen = open.map(({ group, image }) => `${group} ${image}`).filter((key) => !this.#provoked.has(key));
    for (const key of unseen) this.#provoked.add(key);
    if (unseen.length > 0) await eventually(() => this.policy.workflow((handle) => handle.signal(reconcileSignal)));
  }

  async state() {
    const groups = await this.#stack.servers.kubernetes.api.list(ScalingGroup, { labelSelector: `fleet=${this.name}` });
    const { phase, message, waves, rollout, pendingApproval } = (await this.policy.get()).status ?? {};
    return {
      launches: this.ids.map((id) => this.#aws.imageOf(id)),
      groups: groups.map((group) => essence(group).status),
      policy: { phase, message, waves, rollout, pendingApproval },
    };
  }

  reached({ launches, groups, policy }, n) {
    const images = [...launches, ...groups.map((status) => status?.imageReference)];
    const done = String(policy.waves?.map((one) => one.done));
    return (
      policy.phase === 'Idle' && done === `1,${this.main.length}` && images.every((one) => one === this.#aws.image(n))
    );
  }

  /** Waits until all the groups have this image, and the policy is idle. */
  arrives(n) {
    return eventually(async () => {
      const state = await this.state();
      if (!this.reached(state, n)) throw new Error(`${this.name} is not at image ${n}: ${JSON.stringify(state)}`);
    });
  }

  /** A change lasts from the arrival of a group's first write for an image, until the answer to its last one. */
  changes() {
    return this.ids.flatMap((group) => {
      const { id, versions } = this.#aws.templateOf(group);
      const imageOf = ({ body }) => {
        const form = new URLSearchParams(body);
        const version = versions.find(({ VersionNumber }) => `${VersionNumber}` === form.get('SetDefaultVersion'));
        return form.get('LaunchTemplateData.ImageId') ?? version.LaunchTemplateData.ImageId;
      };
      const writes = this.#aws.calls.filter((call) => call.body.includes(id) && isAwsWrite(call));
      return [...Map.groupBy(writes, imageOf)].map(([image, calls]) => ({
        group,
        image,
        began: calls[0].arrivedAt,
        ended: Math.max(...calls.map(({ answeredAt = Infinity }) => answeredAt)),
        landed: calls.some(({ body, status }) => body.includes('SetDefaultVersion') && status === 200),
      }));
    });
  }

  /** Throws unless the cloud's log shows the order, the soak, the approval and the limit. */
  invariant() {
    const { soak, approval, limit } = this.#rules;
    const { canary = [], main = [] } = Object.groupBy(this.changes(), ({ group }) =>
      group === this.canary ? 'canary' : 'main',
    );
    const breaches = main.flatMap(({ group, image, began }) => {
      const first = canary.find((one) => one.image === image && one.landed && one.ended <= began);
      const isApproved = this.#offers
        .values()
        .some(({ images, givenAt }) => images.includes(image) && givenAt <= began);
      const underWay = main.filter((one) => one.began <= began && began < one.ended).length;
      return [
        !first && 'before the canary had it',
        first && began - first.ended < soak && `after ${began - first.ended} ms of a soak of ${soak} ms`,
        approval && !isApproved && 'without an approval',
        underWay > limit && `as one of ${underWay} changes, with a limit of ${limit}`,
      ].flatMap((breach) => (breach ? `${group} began to change to ${image} ${breach}` : []));
    });
    if (breaches.length > 0) throw new Error(breaches.join('\n    '));
  }
}

export const isAwsWrite = ({ body }) => !body.includes('Action=Describe');

/** Spec 1 is what the groups have at first, so each later spec is one rollout. */
export const rolloutScript = (stack, aws, rules) => (name) => {
  const rollout = new Rollout(stack, aws, name, rules);
  return {
    marks: rollout.templates,
    apply: (n) => rollout.want(n),
    attend: () => sleep(POLL_PAUSE).then(() => Promise.all([rollout.attend(), rollout.provoke()])),
    state: () => rollout.state(),
    reached: (state, n) => rollout.reached(state, n),
    invariant: () => rollout.invariant(),
    artefacts: () =>
      rollout.ids.flatMap((id) => aws.templateOf(id).versions.map((one) => [id, one.LaunchTemplateData.ImageId])),
  };
};
