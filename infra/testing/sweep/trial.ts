/** One run of a scenario, on objects of its own. */
import { randomBytes } from 'node:crypto';
import { deepEqual } from '../../../resources/json.ts';
import { eventually } from '../eventually.ts';
import type { Managed } from '../handles.ts';
import type { Write } from '../tap.ts';

/** How to drive one resource, and what must come of it. Specs are numbered 1, 2 and 3, and must all differ. */
export interface Scenario<State = unknown> {
  /** Creates the resource with this spec, or changes it to that. */
  apply(spec: number): Promise<Managed>;
  /** What to compare, as JSON: the object, its status, its current children, the outside system. No times, no UIDs. */
  state(): State | Promise<State>;
  /** Whether the state shows this spec or, without one, that clean-up is done. It tells when a clean run is over. */
  reached(state: State, spec: number | undefined): boolean;
  /** For each lasting thing that was made, such as a version or a template: the spec that it was made for. */
  artefacts?(): unknown[] | Promise<unknown[]>;
  /** A write belongs to this run if it mentions the run's name, or one of these. */
  marks?: readonly string[];
}

/** Given a name that no other run has, it sets up what the run needs beforehand. */
export type Script<State = unknown> = (name: string) => Scenario<State> | Promise<Scenario<State>>;

/** What the user does. */
export type Step = 1 | 2 | 3 | 'delete';

export class Trial {
  readonly name = `run${randomBytes(4).toString('hex')}x`;
  /** Gets this run's writes while it is set. */
  onWrite: ((write: Write) => Promise<void>) | undefined;
  readonly #timeout: number;
  #scenario: Scenario | undefined;
  #resource: Managed | undefined;
  #spec: number | undefined;

  constructor(timeout: number) {
    this.#timeout = timeout;
  }

  get resource(): Managed {
    return this.#resource as Managed;
  }

  get #script(): Scenario {
    return this.#scenario as Scenario;
  }

  /** Takes these steps undisturbed. */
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

  /** The same in every run. */
  describe({ method, path, body }: Write): string {
    const action = /(?:^|&)Action=(\w+)/.exec(body)?.[1];
    return this.#anonymous([method, path.split('?')[0], action].filter(Boolean).join(' '));
  }

  async take(step: Step): Promise<void> {
    if (step === 'delete') {
      this.#spec = undefined;
      return this.resource.delete();
    }
    if (this.#resource && this.#spec === undefined) await this.#until(() => this.#expectGone());
    this.#spec = step;
    this.#resource = await this.#script.apply(step);
  }

  /** Waits until the last step has had its effect and the workflow rests. Gives the state. */
  settle(expected?: { state: unknown }): Promise<unknown> {
    return this.#until(() => this.look(expected));
  }

  /** Gives the state if the workflow has come to rest in it, and otherwise throws. */
  async look(expected?: { state: unknown }): Promise<unknown> {
    const state = await this.#rightState(expected);
    await this.#expectRest();
    // A pass may have been under way at the first look.
    const after = await this.#rightState(expected);
    if (deepEqual(state, after)) return state;
    throw new Error(`the state keeps changing, from ${JSON.stringify(state)} to ${JSON.stringify(after)}`);
  }

  /** A state that one more pass upsets was not the end. */
  async confirm(state: unknown): Promise<void> {
    if (this.#spec !== undefined) {
      await this.resource.force();
      await this.settle({ state }).catch((cause: unknown) => {
        throw new Error('after one more pass', { cause });
      });
    }
    const made = ((await this.#script.artefacts?.()) ?? []).map((spec) => JSON.stringify(spec));
    const twice = made.find((spec, index) => made.indexOf(spec) !== index);
    if (twice) throw new Error(`more than one artefact was made for ${this.#anonymous(twice)}`);
  }

  /** So that its polls do not weigh on later runs. */
  async discard(): Promise<void> {
    this.onWrite = undefined;
    await this.#resource?.delete().catch(() => {});
  }

  async #rightState(expected: { state: unknown } | undefined): Promise<unknown> {
    const actual = await this.#script.state();
    const text = this.#anonymous(JSON.stringify(actual ?? null));
    const state: unknown = JSON.parse(text);
    if (expected ? deepEqual(state, expected.state) : this.#script.reached(actual, this.#spec)) return state;

    const wanted = expected
      ? JSON.stringify(expected.state)
      : `one that shows ${this.#spec ? `spec ${this.#spec}` : 'the deletion'}`;
    throw new Error(`the state is\n      ${text}\n    and should be\n      ${wanted}`);
  }

  async #expectRest(): Promise<void> {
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

  #until<T>(check: () => Promise<T>): Promise<T> {
    return eventually(check, this.#timeout);
  }

  #anonymous(text: string): string {
    return text.replaceAll(this.name, '<name>');
  }
}
