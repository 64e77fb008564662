/**
 * Keeps a sink equal to the objects of one kind: list in pages, watch from there, and list again whenever the watch
 * cannot go on where it left off. A request that is throttled is sent again as it was: a fresh list is the most
 * expensive thing to ask of a server that is overloaded.
 */
import { ApiError, hasStatus } from '../../activities/kubernetes/api-error.ts';
import { NotInstalledError } from '../../activities/kubernetes/client.ts';
import type { KubernetesClient, Page, RawObject, Selection } from '../../activities/kubernetes/client.ts';
import { parseObject } from '../../activities/kubernetes/parse.ts';
import { pause } from '../../lib/async.ts';
import { backoff } from '../../resources/backoff.ts';
import { MINUTE, SECOND } from '../../resources/duration.ts';
import { messageOf } from '../../resources/errors.ts';
import { kindId, type Kind } from '../../resources/kind.ts';
import { isOlderVersion, keyOf, type ParsedObject } from '../../resources/object.ts';
import { inScope, type Scope } from '../../resources/scope.ts';
import type { Check } from '../telemetry/health.ts';
import type { Logger } from '../telemetry/log.ts';

/** The resourceVersion is that of a watch's event. There is none for what a list shows, or lacks. */
export interface Store {
  put(reading: ParsedObject, resourceVersion?: string): void;
  remove(key: string, resourceVersion?: string): void;
  keys(): Iterable<string>;
}

export interface ListWatch extends Selection {
  kind: Kind;
  store: Store;
  /** An object outside it counts as absent. */
  scope?: Scope;
}

export interface MirrorContext {
  api: KubernetesClient;
  check: Check;
  log: Logger;
  signal: AbortSignal;
  relistInterval: number;
  /** Called after each whole list, and when the kind turns out not to be installed. */
  onListed(): void;
  /** Called on each watch that opens, each event in it, and each word that the kind is not installed. */
  onHeard?(): void;
}

/** The server ends each watch after this long. One that outlives it has stalled, and anything may have happened. */
const WATCH_LENGTH = 45 * SECOND;
const STALL_MARGIN = 10 * SECOND;
const CRD_POLL = 2 * SECOND;
/** Whatever `Retry-After` says, the sink must not stay behind for hours. */
const MAX_RETRY_AFTER = 5 * MINUTE;

export async function mirror(source: ListWatch, context: MirrorContext): Promise<void> {
  const { check, log, signal } = context;
  const kind = kindId(source.kind);
  let installed = true;
  let failures = 0;

  while (!signal.aborted) {
    try {
      const resourceVersion = await list(source, context);
      if (!installed) log.info({ kind }, `the CRD ${kind} has appeared`);
      installed = true;
      context.onListed();
      await watch(source, resourceVersion, context, () => (failures = 0));
    } catch (error) {
      if (signal.aborted) return;
      if (error instanceof NotInstalledError) {
        if (installed) {
          log.warn({ kind }, `${error.message}; waiting for it to appear`);
          retain(source.store, new Set());
          context.onListed();
        }
        installed = false;
        context.onHeard?.();
        check.pass();
        await pause(CRD_POLL, signal);
      } else {
        check.fail(messageOf(error));
        await pause(delayAfter(error, ++failures), signal);
      }
    }
  }
}

function delayAfter(error: unknown, failures: number): number {
  const asked = error instanceof ApiError ? Math.min(error.retryAfter ?? 0, MAX_RETRY_AFTER) : 0;
  // The jitter keeps watches that were refused together from returning together.
  return Math.max(asked * (1 + Math.random() / 5), backoff(failures, 250, 10 * SECOND));
}

/** Runs the action again after each 429. */
async function despiteThrottling<T>({ check, signal }: MirrorContext, action: () => Promise<T>): Promise<T> {
  for (let failures = 1; ; failures++) {
    try {
      return await action();
    } catch (error) {
      if (!hasStatus(error, 429)) throw error;
      check.fail(messageOf(error));
      await pause(delayAfter(error, failures), signal);
      signal.throwIfAborted();
    }
  }
}

async function list(source: ListWatch, context: MirrorContext): Promise<string> {
  const present = new Set<string>();
  let position: Page['metadata'] = { resourceVersion: '' };
  await despiteThrottling(context, async () => {
    for await (const page of context.api.pages(source.kind, source, context.signal, position.continue)) {
      for (const raw of page.items) {
        present.add(keyOf(raw.metadata));
        deliver(source, raw);
      }
      position = page.metadata;
    }
  });
  retain(source.store, present);
  return position.resourceVersion;
}

function deliver({ kind, store, scope = {} }: ListWatch, raw: RawObject, event?: string): void {
  if (inScope(scope, raw)) store.put(parseObject(kind, raw), event);
  else store.remove(keyOf(raw.metadata), raw.metadata.resourceVersion);
}

function retain(store: Store, present: ReadonlySet<string>): void {
  for (const key of store.keys()) if (!present.has(key)) store.remove(key);
}

/** Returns when it is time to list again. Throws if a watch cannot be opened, or the server reports an error in it. */
async function watch(
  source: ListWatch,
  resourceVersion: string,
  context: MirrorContext,
  onWorking: () => void,
): Promise<void> {
  const relistAt = Date.now() + context.relistInterval * (1 + Math.random() / 10);
  const position = { resourceVersion };

  while (Date.now() < relistAt && !context.signal.aborted) {
    const openedAt = Date.now();
    const resumable = await despiteThrottling(context, () => watchOnce(source, position, relistAt, context));
    // Not when it opens: a server in trouble accepts a watch, and then reports an error in it.
    onWorking();
    // A server that ends every watch at once must not be hammered.
    await pause(Math.max(0, openedAt + SECOND - Date.now()), context.signal);
    if (!resumable || (await wentBack(source, position.resourceVersion, context))) return;
  }
}

/** Moves the position on with each event. False if no watch can go on from there, since it has expired or stalled. */
async function watchOnce(
  source: ListWatch,
  position: { resourceVersion: string },
  relistAt: number,
  context: MirrorContext,
): Promise<boolean> {
  const { kind, store } = source;
  const timeoutSeconds = Math.max(1, Math.ceil(Math.min(WATCH_LENGTH, relistAt - Date.now()) / SECOND));
  const stalled = new AbortController();
  const timer = setTimeout(() => stalled.abort(), timeoutSeconds * SECOND + STALL_MARGIN);
  const signal = AbortSignal.any([context.signal, stalled.signal]);

  try {
    const events = await context.api.watch(kind, source, { ...position, timeoutSeconds, signal });
    context.check.pass();
    context.onHeard?.();
    for await (const { type, object } of untilBroken(events)) {
      if (type === 'ERROR') {
        if (object.code === 410) return false;
        throw new ApiError(object.code, object);
      }
      context.onHeard?.();
      const { resourceVersion } = object.metadata;
      position.resourceVersion = resourceVersion;
      if (type === 'DELETED') store.remove(keyOf(object.metadata), resourceVersion);
      else if (type !== 'BOOKMARK') deliver(source, object, resourceVersion);
    }
    return !stalled.signal.aborted;
  } finally {
    clearTimeout(timer);
  }
}

/** After etcd is restored, the server accepts a watch from a version that it has yet to reach, and stays silent. */
async function wentBack({ kind, namespace }: ListWatch, version: string, context: MirrorContext) {
  const latest = await despiteThrottling(context, () => context.api.versionsOf(kind, { namespace }, context.signal));
  return isOlderVersion(latest.kind, version);
}

/** A dropped connection loses nothing: the next watch starts from the last event that came through. */
async function* untilBroken<T>(events: AsyncIterable<T>): AsyncGenerator<T> {
  try {
    yield* events;
  } catch {
    return;
  }
}
