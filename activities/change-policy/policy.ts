/**
 * Turns a ChangePolicy into the form that decisions use, and finds the mistakes that its CRD cannot refuse.
 *
 * Guarantees: a malformed policy keeps selecting whatever it may have meant, so that it releases nothing.
 */
import { byteOrder } from '../../lib/byte-order.ts';
import { ChangePolicy, type LabelSelector } from '../../resources/change-policy/kind.ts';
import type { PolicySpec, PolicyStatus } from '../../resources/change-policy/kind.ts';
import { HOUR, MINUTE, parseDuration } from '../../resources/duration.ts';
import { messageOf } from '../../resources/errors.ts';
import { isRecord } from '../../resources/json.ts';
import { apiVersionOf } from '../../resources/kind.ts';
import { APPROVE, isDeleting, suspensionOf } from '../../resources/object.ts';
import type { KubernetesClient, RawObject } from '../kubernetes/client.ts';
import { serves } from '../kubernetes/discovery.ts';
import { parseObject } from '../kubernetes/parse.ts';
import type { Member } from './member.ts';
import { matcherOf, selectorProblem, type Matcher, type Selectable } from './selector.ts';
import { isTimeZone, parseCron, type Window } from './windows.ts';

const DEFAULT_TIMEOUT = 30 * MINUTE;
const MAX_DURATION = 366 * 24 * HOUR;
const REST = 'rest';

export interface Query {
  name: string;
  prometheus: string;
}

export interface Wave {
  name: string;
  selects: Matcher;
  soak: number;
  verify: Query[];
  approval: boolean;
  /** Returns how many changes may be under way in a wave of this size. */
  limitFor(total: number): number;
  /** The spec does not list this wave. It takes the members that no other wave selects. */
  isRest?: true;
}

/** Durations are milliseconds. */
export interface Rules {
  /** The last wave selects every member. */
  waves: Wave[];
  maxFailures: number;
  timeout: number;
  windows: Window[];
  paused: boolean;
  /** The first field that selects by namespace, if there is one. */
  namespacesField: string | undefined;
}

interface Identity {
  name: string;
  uid: string;
  generation: number;
  controller: string;
  selects: Matcher;
  status: PolicyStatus;
  /** Whether a pass of the policy has ended since its spec last changed. */
  isObserved: boolean;
  isSuspended: boolean;
  /** The IDs in the annotation that gives approvals. */
  approvals: string[];
}

export type ValidPolicy = Identity & Rules & { problem?: undefined };
/** The `problem` of a malformed policy starts with the name of the field. */
export type Policy = ValidPolicy | (Identity & { problem: string });

class FieldError extends Error {}

export function policyOf(raw: RawObject): Policy {
  const { name, uid, generation = 0, annotations } = raw.metadata;
  const identity: Identity = {
    name,
    uid,
    generation,
    controller: isRecord(raw.spec) && typeof raw.spec.controller === 'string' ? raw.spec.controller : '',
    selects: () => true,
    status: {},
    isObserved: isRecord(raw.status) && raw.status.observedGeneration === generation,
    isSuspended: suspensionOf(raw.metadata) !== undefined,
    approvals: annotations?.[APPROVE]?.split(',').map((id) => id.trim()) ?? [],
  };
  const parsed = parseObject(ChangePolicy, raw);
  if (parsed.flaw !== undefined) return { ...identity, problem: parsed.flaw };

  const { spec, status = {} } = parsed.object;
  identity.status = status;
  try {
    const matchers = [selectorAt('spec.selector', spec.selector), matcherOf({ namespaces: spec.namespaces })];
    identity.selects = (member) => matchers.every((matches) => matches(member));
    return { ...identity, ...rulesOf(spec) };
  } catch (error) {
    if (!(error instanceof FieldError)) throw error;
    return { ...identity, problem: error.message };
  }
}

/** Returns the policies of one controller, by name. That is the order in which a member gets their permits. */
export async function listPolicies(api: KubernetesClient, controller: string, signal: AbortSignal): Promise<Policy[]> {
  const all = await api.list(ChangePolicy, {}, signal);
  return all
    .filter((raw) => !isDeleting(raw) && isRecord(raw.spec) && raw.spec.controller === controller)
    .map(policyOf)
    .sort((a, b) => byteOrder(a.name, b.name));
}

/** Whether the cluster has the CRD. Discovery needs no permission, so this tells a missing CRD from a missing rule. */
export async function hasChangePolicies(api: KubernetesClient, signal: AbortSignal): Promise<boolean> {
  return serves(await api.resourcesIn(apiVersionOf(ChangePolicy), signal), ChangePolicy);
}

/** Whether the policy selects the resource, or has left a verdict on it. */
export function concerns(policy: Policy, member: Member): boolean {
  return policy.selects(member) || policy.uid in member.verdicts;
}

/** Returns the index of the member's wave, or -1 if the policy does not select it. */
export function waveIndexOf(policy: ValidPolicy, member: Selectable): number {
  return policy.selects(member) ? policy.waves.findIndex(({ selects }) => selects(member)) : -1;
}

function rulesOf(spec: PolicySpec): Rules {
  const { waves = [], windows = [], timeout, maxFailures = 0, paused = false } = spec;
  const namespaceLists = [
    ['spec.namespaces', spec.namespaces] as const,
    ['spec.selector.namespaces', spec.selector?.namespaces] as const,
    ...waves.map(({ selector }, at) => [`spec.waves[${at}].selector.namespaces`, selector?.namespaces] as const),
  ];
  return {
    waves: wavesOf(waves.length > 0 ? waves : [{ name: 'all' }]),
    timeout: timeout === undefined ? DEFAULT_TIMEOUT : durationAt('spec.timeout', timeout, 1),
    windows: windows.map((window, at) => windowAt(`spec.windows[${at}]`, window)),
    maxFailures,
    paused,
    namespacesField: namespaceLists.find(([, names]) => names)?.[0],
  };
}

function wavesOf(specs: NonNullable<PolicySpec['waves']>): Wave[] {
  const needsRest = specs.every(({ selector }) => selector !== undefined);
  const waves = specs.map(({ name, selector, soak = '0', verify = [], approval = false, maxConcurrent }, at): Wave => {
    const field = `spec.waves[${at}]`;
    if (specs.findIndex((other) => other.name === name) < at) refuse(`${field}.name`, `two waves are named ${name}`);
    if (name === REST && needsRest) refuse(`${field}.name`, `${REST} is the wave of the members that no wave selects`);
    if (at > 0 && specs[at - 1]?.selector === undefined) {
      refuse(`spec.waves[${at - 1}].selector`, `it is missing, which leaves no member for the wave ${name}`);
    }
    const [selects, limitFor] = [selectorAt(`${field}.selector`, selector), limitAt(field, maxConcurrent)];
    return { name, selects, soak: durationAt(`${field}.soak`, soak, 0), verify, approval, limitFor };
  });
  const rest = { name: REST, selects: () => true, soak: 0, verify: [], approval: false, limitFor: () => Infinity };
  return needsRest ? [...waves, { ...rest, isRest: true }] : waves;
}

function limitAt(wave: string, limit: number | string = Infinity): Wave['limitFor'] {
  if (typeof limit === 'number' && limit >= 1) return () => limit;
  const percent = Number(/^(\d+)%$/.exec(String(limit))?.[1]);
  if (percent >= 1 && percent <= 100) return (total) => Math.ceil((total * percent) / 100);
  return refuse(`${wave}.maxConcurrent`, 'expected a number of at least 1, or a percentage from 1% to 100%');
}

function windowAt(field: string, { cron, duration, timeZone = 'UTC' }: NonNullable<PolicySpec['windows']>[0]): Window {
  if (!isTimeZone(timeZone)) refuse(`${field}.timeZone`, `${JSON.stringify(timeZone)} is not an IANA time zone`);
  const length = durationAt(`${field}.duration`, duration, 1);
  try {
    return { cron: parseCron(cron, timeZone), duration: length };
  } catch (error) {
    return refuse(`${field}.cron`, `${JSON.stringify(cron)} is not a schedule: ${messageOf(error)}`);
  }
}

function selectorAt(field: string, selector: LabelSelector | undefined): Matcher {
  const problem = selectorProblem(selector);
  if (problem) throw new FieldError(`${field}.${problem}`);
  return matcherOf(selector);
}

function durationAt(field: string, text: string, least: number): number {
  const duration = Math.round(parseDuration(text) ?? NaN);
  if (duration >= least && duration <= MAX_DURATION) return duration;
  return refuse(field, `expected a duration ${least > 0 ? 'above 0 and ' : ''}of at most 366d, got ${text}`);
}

function refuse(field: string, why: string): never {
  throw new FieldError(`${field}: ${why}`);
}
