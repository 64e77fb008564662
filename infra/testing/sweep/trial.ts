/** A trial is one run of a scenario, on objects that no other trial uses. */
import { randomBytes } from 'node:crypto';
import { deepEqual } from '../../../resources/json.ts';
import { eventually } from '../eventually.ts';
import type { Managed } from '../handles.ts';
import type { Write } from '../tap.ts';
import { auditOnceSteps } from './once-audit.ts';

/** How to drive one resource, and how to check the result. Specs are numbered 1, 2 and 3, and must all differ. */
export interface Scenario<State = unknown> {
  /** Creates the resource with this spec, or updates it to this spec. */
  apply(spec: number): Promise<Managed>;
  /** Returns JSON to compare between runs, such as the status and the external system's state. Omit times and UIDs. */
  state(): State | Promise<State>;
  /** Whether the state shows this spec or, without one, that cleanup is done. A clean run waits for this. */
  reached(state: State, spec: number | undefined): boolean;
  /** Returns the spec that each lasting artefact, such as a template, was created for. A duplicate fails the run. */
  artefacts?(): unknown[] | Promise<unknown[]>;
  /** Throws if a rule was broken on the way, as an outside system's log may show. It is called at the end of each run. */
  invariant?(): void | Promise<void>;
  /** Does what a person would do meanwhile, such as approving a wave. It is called again and again while a run waits. */
  attend?(): void | Promise<void>;
  /** A write belongs to this run if its path or body contains the run's name or one of these strings. Default: none. */
  marks?: readonly string[];
  /** Gives every approval that the controller asks for. Default: false. */
  approves?: boolean;
  /** Lets a `once` step send a request again, for an API that drops a repeat by its client token. Default: false. */
  deduplicates?: boolean;
}

/** Sets up what one run needs, and returns its scenario. `name` is unique to the run, for naming its objects. */
export type Script<State = unknown> = (name: string) => Scenario<State> | Promise<Scenario<State>>;

/** A user's action: applying the spec with this number, or deleting the object. */
export type Step = 1 | 2 | 3 | 'delete';

export class Trial {
  readonly name = `run${randomBytes(4).toString('hex')}x`;
  /** While this is set, it receives the trial's writes. */
  onWrite: ((write: Write) => Promise<void>) | undefined;
  readonly #timeout: number;
  /** Undefined until `prepare` has set it up. Only `owns` can be called before that. */
  #scenario!: Scenario;
  #resource: Managed | undefined;
  #spec: number | undefined;
  readonly #writes: Write[] = [];

  constructor(timeout: number) {
    this.#timeout = timeout;
  }

  get resource(): Managed {
    return this.#resource as Managed;
  }

  get hasRepeatedStep(): boolean {
    return this.#repeatedStep !== undefined;
  }

  get #repeatedStep() {
    return this.#scenario.deduplicates ? undefined : auditOnceSteps(this.#writes).repeated;
  }

  /** Sets up the scenario and takes these steps without any fault. */
  async prepare(script: Script, steps: readonly Step[]): Promise<void> {
    this.#scenario = await script(this.name);
    for (const step of steps) {
      await this.take(step);
      await this.settle();
    }
  }

  owns({ path, body }: Write): boolean {
    return [this.name, ...(this.#scenario?.marks ?? [])].some((mark) => path.includes(mark) || body.includes(mark));
  }

  receive(write: Write): Promise<void> {
    this.#writes.push(write);
    return this.onWrite?.(write) ?? write.pass();
  }

  /** Returns a description of the write that is the same in every run. */
  describe({ method, path, body }: Write): string {
    const action = /(?:^|&)Action=(\w+)/.exec(body)?.[1];
    return this.#maskName([method, path.split('?')[0], action].filter(Boolean).join(' '));
  }

  async take(step: Step): Promise<void> {
    if (step === 'delete') {
      this.#spec = undefined;
      return this.resource.delete();
    }
    if (this.#resource && this.#spec === undefined) await eventually(() => this.#expectGone(), this.#timeout);
    this.#spec = step;
    this.#resource = await this.#scenario.apply(step);
  }

  /** Waits until the last step has had its effect and the workflow is idle. Returns the state. */
  settle(expected?: { state: unknown }): Promise<unknown> {
    return eventually(() => this.check(expected), this.#timeout);
  }

  /** Returns the state if it is the expected one and the workflow is idle. Otherwise it throws. */
  async check(expected?: { state: unknown }): Promise<unknown> {
    if (this.#scenario.approves) await this.resource.approveIfPending();
    await this.#scenario.attend?.();
    const state = await this.#expectState(expected);
    await this.#expectIdle();
    // Read the state again, because a pass may have been running during the first read.
    const after = await this.#expectState(expected);
    if (deepEqual(state, after)) return state;
    throw new Error(`the state keeps changing, from ${JSON.stringify(state)} to ${JSON.stringify(after)}`);
  }

  /** Whether a step without `recover` has rightly stopped to ask a person what happened. */
  async awaitsPerson(): Promise<boolean> {
    return auditOnceSteps(this.#writes).hasUnknown && (await this.resource.status()).reason === 'OutcomeUnknown';
  }

  /** Throws if a `once` step has taken effect twice. */
  assertOnce(): void {
    const repeated = this.#repeatedStep;
    if (repeated)
      throw new Error(`the step "${this.#maskName(repeated.key)}" took effect twice: ${this.describe(repeated.write)}`);
  }

  /** Checks that one more pass leaves the state unchanged, that no step or artefact came twice, and the invariant. */
  async confirm(state: unknown): Promise<void> {
    if (this.#spec !== undefined) {
      await this.resource.force();
      await this.settle({ state }).catch((cause: unknown) => {
        throw new Error('after one more pass', { cause });
      });
    }
    this.assertOnce();
    const made = ((await this.#scenario.artefacts?.()) ?? []).map((spec) => JSON.stringify(spec));
    const twice = made.find((spec, index) => made.indexOf(spec) !== index);
    if (twice) throw new Error(`more than one artefact was made for ${this.#maskName(twice)}`);
    await this.#scenario.invariant?.();
  }

  /** Deletes the object, so that its polling does not slow down later runs. */
  async discard(): Promise<void> {
    this.onWrite = undefined;
    await this.#resource?.delete().catch(() => {});
  }

  async #expectState(expected: { state: unknown } | undefined): Promise<unknown> {
    const actual = await this.#scenario.state();
    const text = this.#maskName(JSON.stringify(actual ?? null));
    const state: unknown = JSON.parse(text);
    if (expected ? deepEqual(state, expected.state) : this.#scenario.reached(actual, this.#spec)) return state;

    const wanted = expected
      ? JSON.stringify(expected.state)
      : `one that shows ${this.#spec ? `spec ${this.#spec}` : 'the deletion'}`;
    throw new Error(`the state is\n      ${text}\n    and should be\n      ${wanted}`);
  }

  async #expectIdle(): Promise<void> {
    if (this.#spec === undefined) {
      await this.#expectGone();
      const { status } = await this.resource.workflow((handle) => handle.describe());
      if (status.name === 'RUNNING') throw new Error('the object is gone, but its workflow still runs');
    } else {
      const { phase, message } = await this.resource.status();
      if (phase !== 'Converged') throw new Error(`the phase is ${phase}${message ? `: ${message}` : ''}`);
    }
  }

  async #expectGone(): Promise<void> {
    const object = await this.resource.get();
    if (object) throw new Error(`the object is still there, with the finalizers ${String(object.metadata.finalizers)}`);
  }

  #maskName(text: string): string {
    return text.replaceAll(this.name, '<name>');
  }
}
