/** Works out an extension's status from what a pass has found. */
import { findCondition, nameProblem, truncate, withCondition, type Condition } from '../../workflows/api/index.ts';
import { MAX_MESSAGE, type Problem } from '../../workflows/api/release.ts';
import type { Installation } from './bundle.ts';
import type { ClusterExtension } from './kinds.ts';
import type { Deprecations } from './resolution.ts';

type Status = NonNullable<ClusterExtension['status']>;
type State = Pick<Condition, 'status' | 'reason' | 'message'>;

/** Whether the installed Deployments have rolled out. `stalled` means that one has passed its progress deadline. */
export interface Availability {
  state: 'available' | 'unavailable' | 'stalled';
  message: string;
}

export interface Report {
  installed?: Installation | undefined;
  availability?: Availability | undefined;
  /** Absent if the catalogs gave no answer. */
  deprecations?: Deprecations | undefined;
  problem?: Problem | undefined;
  /** The bundle that an upgrade is about to install, or is waiting to install. */
  next?: Installation | undefined;
}

/** For any other problem, upstream's API says `Retrying`. */
const FINAL_REASONS = new Map([
  ['InvalidImage', 'Blocked'],
  ['InvalidConfiguration', 'InvalidConfiguration'],
]);

export function statusFor(extension: ClusterExtension, report: Report, now: number): Status {
  const { installed, availability, deprecations } = report;
  const states = {
    ...deprecationStates(deprecations, installed),
    Installed: installed
      ? state('True', 'Succeeded', `bundle ${installed.name} is installed, from ${installed.image}`)
      : state('False', 'Failed', 'no bundle is installed'),
    Progressing: progressOf(report, extension),
    Available: availableState(availability),
  };
  // The CRD would refuse the whole status for such a name.
  const isStorable = installed && !nameProblem(installed.name);
  const install = isStorable ? { bundle: { name: installed.name, version: installed.version } } : undefined;
  return { install, conditions: withStates(extension, states, now) };
}

/** Nothing new is known then about the bundle or its deprecations. */
export function statusIfUnreadable(extension: ClusterExtension, message: string, now: number): Status {
  const unknown = state('Unknown', 'Failed', `the release cannot be read: ${message}`);
  const states = { Installed: unknown, Progressing: state('True', 'Retrying', message), Available: unknown };
  return { ...extension.status, conditions: withStates(extension, states, now) };
}

export function availableState(availability: Availability | undefined): State {
  if (!availability) return state('False', 'Absent', 'no bundle is installed');
  const { message } = availability;
  return availability.state === 'available'
    ? state('True', 'Available', message)
    : state('False', 'Unavailable', message);
}

/** Says which bundle a problem is about, and whether it was met while that bundle was being applied. */
export function aboutBundle({ name }: Installation, problem: Problem, whileApplying: boolean): Problem {
  return prefixed(whileApplying || problem.rejected ? applyFailed(name) : `bundle ${name}: `, problem);
}

/** A rejection that an earlier pass has recorded has its prefix already. */
export function prefixed(prefix: string, problem: Problem): Problem {
  return problem.message.startsWith(prefix) ? problem : { ...problem, message: prefix + problem.message };
}

/** Returns the last pass's problem, if that was a failure to apply this bundle and the spec has not changed since. */
export function lastFailure({ metadata, status }: ClusterExtension, { name }: Installation): string | undefined {
  const last = findCondition(status?.conditions, 'Progressing');
  const isRetrying = last?.reason === 'Retrying' && last.observedGeneration === metadata.generation;
  return isRetrying && last.message.startsWith(applyFailed(name)) ? last.message : undefined;
}

function progressOf({ problem, next }: Report, extension: ClusterExtension): State {
  if (problem) {
    const reason = FINAL_REASONS.get(problem.reason);
    return state(reason ? 'False' : 'True', reason ?? 'Retrying', problem.message);
  }
  if (!next) return state('True', 'Succeeded', 'the chosen bundle is installed');

  // The cause of a failed upgrade stays in view while that upgrade is tried again.
  const failure = lastFailure(extension, next);
  return failure ? state('True', 'Retrying', failure) : state('True', 'RollingOut', `bundle ${next.name} comes next`);
}

function deprecationStates(deprecations: Deprecations | undefined, installed: Installation | undefined) {
  function stateOf(what: string, messages: string[] | undefined): State {
    if (!deprecations) return state('Unknown', 'DeprecationStatusUnknown', 'the catalogs have given no answer');
    if (messages?.length) return state('True', 'Deprecated', messages.join('\n'));
    return state('False', 'NotDeprecated', `${what} deprecated`);
  }
  const bundle = Object.entries(deprecations?.bundles ?? {}).find(([name]) => name === installed?.name)?.[1];
  const all = [deprecations?.package, deprecations?.channels, bundle].flatMap((messages) => messages ?? []);
  return {
    Deprecated: stateOf('nothing in use is', all),
    PackageDeprecated: stateOf('the package is not', deprecations?.package),
    ChannelDeprecated: stateOf('no channel in use is', deprecations?.channels),
    BundleDeprecated: installed
      ? stateOf('the bundle is not', bundle)
      : state('Unknown', 'Absent', 'no bundle is installed'),
  };
}

function withStates({ metadata, status }: ClusterExtension, states: Record<string, State>, now: number) {
  return Object.entries(states).reduce(
    (conditions, [type, one]) =>
      withCondition(conditions, { type, ...one, observedGeneration: metadata.generation }, now),
    status?.conditions,
  );
}

/** A character has at most three bytes for each UTF-16 unit, so this stays below the CRD's limit of 32,768 bytes. */
function state(status: State['status'], reason: string, message: string): State {
  return { status, reason, message: truncate(message, MAX_MESSAGE) };
}

function applyFailed(bundle: string): string {
  return `bundle ${bundle} could not be applied: `;
}
