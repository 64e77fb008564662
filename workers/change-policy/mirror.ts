/**
 * Keeps one controller's resources in memory as its policies see them, so that a decision need not list them.
 *
 * Guarantees: a roster is a state that the cluster has been in, and is no older than the version that is asked for.
 * Assumes: `onChange` leads to a new decision, which makes up for a roster that was behind.
 */
import { EventEmitter, once } from 'node:events';
import { memberOf, type Member } from '../../activities/change-policy/member.ts';
import type { Roster } from '../../activities/change-policy/policy-activities.ts';
import type { RawObject } from '../../activities/kubernetes/client.ts';
import { parseObject } from '../../activities/kubernetes/parse.ts';
import type { ControllerConfig } from '../../resources/controller-config.ts';
import { SECOND } from '../../resources/duration.ts';
import { isDeleting, isOlderVersion, keyOf, type ParsedObject } from '../../resources/object.ts';
import { inScope } from '../../resources/scope.ts';
import { watchesOf, type Controller } from '../../workflows/api/controller.ts';
import { manages } from '../../workflows/lifecycle/revision.ts';
import { Reflector, type RawStore } from '../dispatcher/reflector.ts';
import type { ProcessHost } from '../runtime/host.ts';
import { Check } from '../telemetry/health.ts';

/** A watch that is further behind than this is not waited for. */
const CATCH_UP = SECOND;

export interface MirrorListener {
  onChange(this: void, before: Member | undefined, after: Member | undefined): void;
  /** Called after each complete list. */
  onListed(this: void): void;
}

export class Mirror implements RawStore {
  readonly #controller: Controller;
  readonly #config: ControllerConfig;
  readonly #host: ProcessHost;
  readonly #listener: MirrorListener;
  readonly #reflector: Reflector;
  readonly #stop = new AbortController();
  readonly #members = new Map<string, Member>();
  readonly #events = new EventEmitter().setMaxListeners(0);
  #version: string | undefined;

  /** Starts to watch. The watch is no condition for readiness, because a decision can do without it. */
  constructor(controller: Controller, config: ControllerConfig, host: ProcessHost, listener: MirrorListener) {
    this.#controller = controller;
    this.#config = config;
    this.#host = host;
    this.#listener = listener;
    const { log, scope, settings } = host;
    const source = { ...watchesOf(controller, config.settings)[0], kind: controller.kind, scope, store: this };
    this.#reflector = new Reflector(source, {
      api: host.kubernetes(),
      check: new Check(`the change policies' watch of ${controller.kind.plural}`, log),
      log,
      signal: AbortSignal.any([host.signal, this.#stop.signal]),
      relistInterval: settings.relistInterval,
      onListed: () => {
        // After an etcd restore, versions go back.
        this.#version = newest(this.members.map(({ resourceVersion }) => resourceVersion));
        listener.onListed();
      },
    });
    void this.#reflector.run();
  }

  get synced(): boolean {
    return this.#reflector.synced;
  }

  get members(): Member[] {
    return [...this.#members.values()];
  }

  stop(): void {
    this.#stop.abort();
  }

  async roster(notOlderThan: string | undefined, signal: AbortSignal): Promise<Roster> {
    const isUsable = () => this.#reflector.isWatching;
    const isBehind = () => isOlderVersion(this.#version ?? '0', notOlderThan);
    if (isUsable() && isBehind()) {
      const patience = AbortSignal.timeout(CATCH_UP);
      while (isBehind() && !patience.aborted) await once(this.#events, 'event', { signal: patience }).catch(() => {});
    }
    if (isUsable() && !isBehind()) return { members: this.members, version: this.#version };

    const { kind, namespace } = this.#reflector.source;
    const all = await this.#host.kubernetes().list(kind, { namespace }, signal);
    const members = all.flatMap(
      (raw) => (inScope(this.#host.scope, raw) && this.#memberOf(parseObject(kind, raw), raw)) || [],
    );
    return { members, version: newest(members.map(({ resourceVersion }) => resourceVersion)) };
  }

  keys(): Iterable<string> {
    return this.#members.keys();
  }

  put(parsed: ParsedObject, _: string | undefined, raw: RawObject): void {
    this.#set(keyOf(raw.metadata), this.#memberOf(parsed, raw), raw.metadata.resourceVersion);
  }

  remove(key: string, resourceVersion?: string): void {
    this.#set(key, undefined, resourceVersion);
  }

  #set(key: string, member: Member | undefined, resourceVersion: string | undefined): void {
    const before = this.#members.get(key);
    if (member) this.#members.set(key, member);
    else this.#members.delete(key);
    this.#version = newest([this.#version, resourceVersion]);
    this.#events.emit('event');
    if (this.synced && (before ?? member)) this.#listener.onChange(before, member);
  }

  #memberOf(parsed: ParsedObject, raw: RawObject): Member | undefined {
    try {
      return !isDeleting(raw) && manages(this.#controller, this.#config, parsed) ? memberOf(raw) : undefined;
    } catch {
      // Such an object gets a workflow too, whose passes report the controller's error.
      return memberOf(raw);
    }
  }
}

function newest(versions: Iterable<string | undefined>): string | undefined {
  let result: string | undefined;
  for (const version of versions) if (result === undefined || isOlderVersion(result, version)) result = version;
  return result;
}
