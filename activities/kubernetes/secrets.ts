/**
 * Reads, generates and writes the values of Secrets inside an activity.
 *
 * Guarantees: a value that went through here is removed from the message of the activity's error.
 * Assumes: the activity does not return the value.
 */
import { randomInt } from 'node:crypto';
import { BlockedError, messageOf } from '../../resources/errors.ts';
import { isRecord } from '../../resources/json.ts';
import { displayName } from '../../resources/object.ts';
import type { SecretRef, SecretValue } from '../../resources/secret.ts';
import type { Call } from '../call.ts';
import { isNotFound } from './api-error.ts';
import { classified } from './classify-error.ts';
import type { KubernetesClient, RawObject } from './client.ts';
import { Secret } from './kinds.ts';

const ALPHABET = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789';
/** A shorter value, such as a port, would be found in the ordinary words and numbers of a message. */
const MIN_REDACTED = 6;

/** The values that each running activity has handled, in base64. */
const handled = new WeakMap<Call, string[]>();
const failedReads = new WeakSet<Error>();

/**
 * Returns a Secret's value as text, for use inside an activity. Do not return it from the activity. If the Secret or
 * the key is missing, the pass is blocked with the reason `SecretMissing`. The role needs `get` on the Secret.
 */
export async function readSecret(api: KubernetesClient, ref: SecretRef, call: Call): Promise<string> {
  const encoded = await readEncoded(api, ref, call).catch((error: Error) => {
    failedReads.add(error);
    throw error;
  });
  return Buffer.from(encoded, 'base64').toString();
}

/** Whether `readSecret` threw this. Such an error says nothing of a write that the activity was going to send. */
export function isFailedSecretRead(error: unknown): boolean {
  return error instanceof Error && failedReads.has(error);
}

/**
 * Stores a value that an activity has obtained under one key of a Secret, and leaves the other keys as they are. The
 * role needs `patch` on the Secret. If the Secret does not exist, it is created without an owner, which needs `create`.
 */
export async function writeSecret(api: KubernetesClient, ref: SecretRef, value: string, call: Call): Promise<void> {
  const metadata = locate(ref);
  const data = { [ref.key]: remember(call, Buffer.from(value).toString('base64')) };
  call.checkDeadline();
  const write = api.patch(Secret, metadata, { data }, { signal: call.writeSignal }).catch((error: unknown) => {
    if (!isNotFound(error, ref.name)) throw error;
    return api.create(Secret, { metadata, data }, call.writeSignal);
  });
  await classified(`write ${displayName(Secret, metadata)}`, write);
}

/** Returns the `data` that a Secret should have. A generated value that the live Secret has is kept. */
export async function resolveData(
  api: KubernetesClient,
  {
    namespace,
    values,
    live,
  }: { namespace?: string | undefined; values: Record<string, SecretValue>; live: RawObject | undefined },
  call: Call,
): Promise<Record<string, string>> {
  async function resolve(key: string, value: SecretValue): Promise<string> {
    if (typeof value === 'string') return Buffer.from(value).toString('base64');
    if ('key' in value) return readEncoded(api, { ...value, namespace: value.namespace ?? namespace }, call);
    const random = Array.from({ length: value.generatedLength }, () => ALPHABET[randomInt(ALPHABET.length)]);
    return remember(call, valueIn(live, key) ?? btoa(random.join('')));
  }
  const entries = Object.entries(values).map(async ([key, value]) => [key, await resolve(key, value)] as const);
  return Object.fromEntries(await Promise.all(entries));
}

/** Runs an activity. An outside system may quote a request in its error, and with it a secret. */
export async function redactingSecrets<T>(call: Call, activity: () => Promise<T>): Promise<T> {
  try {
    return await activity();
  } catch (error) {
    const forms = (handled.get(call) ?? []).flatMap(formsOf);
    const message = forms.reduce((text, form) => text.replaceAll(form, '[redacted]'), messageOf(error));
    if (message === messageOf(error)) throw error;
    if (!(error instanceof Error)) throw new Error(message);
    // The error object is kept, because its type says what happens next.
    throw Object.defineProperties(error, { message: { value: message }, cause: { value: undefined } });
  }
}

function formsOf(encoded: string): string[] {
  const text = Buffer.from(encoded, 'base64').toString();
  return text.trim().length < MIN_REDACTED
    ? []
    : [text, text.trim(), encoded, encodeURIComponent(text), JSON.stringify(text).slice(1, -1)];
}

async function readEncoded(api: KubernetesClient, ref: SecretRef, call: Call): Promise<string> {
  const name = displayName(Secret, locate(ref));
  const secret = await classified(`get ${name}`, api.get(Secret, locate(ref), call.signal));
  const value = valueIn(secret, ref.key);
  if (value !== undefined) return remember(call, value);
  throw new BlockedError('SecretMissing', secret ? `${name} has no key ${ref.key}` : `${name} does not exist`);
}

function valueIn(secret: RawObject | undefined, key: string): string | undefined {
  const value = isRecord(secret?.data) ? secret.data[key] : undefined;
  return typeof value === 'string' ? value : undefined;
}

function locate({ namespace, name }: SecretRef): { namespace: string; name: string } {
  if (!namespace) throw new BlockedError('SecretMissing', `the reference to the Secret ${name} names no namespace`);
  return { namespace, name };
}

function remember(call: Call, encoded: string): string {
  handled.set(call, [...(handled.get(call) ?? []), encoded]);
  return encoded;
}
