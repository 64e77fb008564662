/**
 * Watches the change policies, if the cluster has their CRD and this process may read them.
 *
 * Guarantees: until then it costs one request a minute, logs nothing, and does not affect readiness.
 */
import { policyOf, type Policy } from '../../activities/change-policy/policy.ts';
import type { RawObject } from '../../activities/kubernetes/client.ts';
import { pause } from '../../lib/async.ts';
import { byteOrder } from '../../lib/byte-order.ts';
import { ChangePolicy } from '../../resources/change-policy/kind.ts';
import { MINUTE } from '../../resources/duration.ts';
import { isDeleting, type ParsedObject } from '../../resources/object.ts';
import { Reflector, type RawStore } from '../dispatcher/reflector.ts';
import type { ProcessHost } from '../runtime/host.ts';
import { Check } from '../telemetry/health.ts';

export interface PolicyListener {
  /** Called with all the policies, in the order of their names. */
  onChange(this: void, policies: readonly Policy[]): void;
  onFirstList(this: void): void;
}

export class PolicyWatch implements RawStore {
  readonly #host: ProcessHost;
  readonly #listener: PolicyListener;
  readonly #policies = new Map<string, Policy>();
  #hint = new AbortController();

  constructor(host: ProcessHost, listener: PolicyListener) {
    this.#host = host;
    this.#listener = listener;
  }

  /** Says that there are policies, so that the watch starts now if it has not. */
  expectPolicies(): void {
    this.#hint.abort();
  }

  /** Runs until the process drains. */
  async run(): Promise<void> {
    const { log, signal, settings } = this.#host;
    const api = this.#host.kubernetes();
    while (!signal.aborted) {
      this.#hint = new AbortController();
      if (await api.versionsOf(ChangePolicy, {}, signal).catch(() => undefined)) break;
      await pause(MINUTE, AbortSignal.any([signal, this.#hint.signal]));
    }

    const check = new Check(`watch of ${ChangePolicy.plural}`, log);
    const onListed = (again: boolean) => again || this.#listener.onFirstList();
    const context = { api, check, log, signal, relistInterval: settings.relistInterval, onListed };
    await new Reflector({ kind: ChangePolicy, store: this }, context).run();
  }

  keys(): Iterable<string> {
    return this.#policies.keys();
  }

  put(_: ParsedObject, __: string | undefined, raw: RawObject): void {
    if (isDeleting(raw)) return this.remove(raw.metadata.name);
    this.#policies.set(raw.metadata.name, policyOf(raw));
    this.#changed();
  }

  remove(name: string): void {
    if (this.#policies.delete(name)) this.#changed();
  }

  #changed(): void {
    this.#listener.onChange([...this.#policies.values()].sort((a, b) => byteOrder(a.name, b.name)));
  }
}
