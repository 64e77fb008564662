/** `doctor` cannot inspect the workers, so it infers what they are missing from the errors of failing resources. */
import { AWAITING_ROLLOUT } from '../../../resources/change-policy/kind.ts';
import { messageOf } from '../../../resources/errors.ts';
import type { RequiredBinary } from '../../../workers/program/module.ts';
import type { TemporalClient } from '../../../workers/temporal/client.ts';
import { resourcesQuery } from '../../../workers/temporal/search-attributes.ts';
import type { State } from '../../../workflows/lifecycle/protocol.ts';
import { stateIn } from '../../client/memo.ts';
import type { DoctorContext } from './context.ts';
import { failed, firstOf, ok, skipped, type CheckResult } from './finding.ts';

/** The failing resources, or the reason why they could not be listed. */
export type FailingResources = (State & { workflowId: string })[] | { unavailable: string };

export interface Symptom {
  /** Completes the sentence "no resource is failing because of …". */
  name: string;
  matches(state: State): boolean;
  remedy: string;
}

export const MISSING_PERMISSION: Symptom = {
  name: 'a missing permission',
  matches: ({ message = '' }) =>
    /is forbidden: (User ".*" cannot |user ".*" .*is attempting to grant RBAC permissions)/.test(message) ||
    /is forbidden: cannot set (blockOwnerDeletion if|an ownerRef on) /.test(message),
  remedy: 'Grant that permission to that user.',
};

export const MISSING_SETTING: Symptom = {
  name: 'a missing setting',
  matches: ({ reason }) => reason === 'SettingMissing',
  remedy: 'Set it where the role runs, and restart the role.',
};

export function missingBinary({ name, symptom, remedy }: RequiredBinary): Symptom {
  return { name: `a missing or unusable ${name}`, matches: ({ message = '' }) => symptom.test(message), remedy };
}

export async function listFailing(context: DoctorContext, temporal: TemporalClient): Promise<FailingResources> {
  const controllers = context.controllers.map(({ name }) => name);
  const query = resourcesQuery(context.program.name, controllers, ['Blocked', 'Retrying', 'Deleting', 'Waiting']);
  const list = async () => {
    const failing = await Array.fromAsync(temporal.list(query), ({ execution, memo }) => ({
      ...stateIn(memo),
      workflowId: execution?.workflowId ?? '',
    }));
    // A pass that may not read the change policies waits, and does not fail.
    return failing
      .filter(({ phase, reason }) => phase !== 'Waiting' || reason === AWAITING_ROLLOUT)
      .filter(({ ref }) => !context.namespace || !ref?.namespace || ref.namespace === context.namespace);
  };
  return context
    .inTime(list)
    .catch((error: unknown) => ({ unavailable: `cannot list resources: ${messageOf(error)}` }));
}

export function checkSymptom(failing: FailingResources, symptom: Symptom): CheckResult {
  if (!Array.isArray(failing)) return skipped('workers', failing.unavailable);
  const affected = failing.filter((resource) => symptom.matches(resource));
  if (!affected[0]) return ok('workers', `no resource is failing because of ${symptom.name}`);
  const message = `${firstOf(affected.map(({ workflowId }) => workflowId))}: ${affected[0].message}`;
  const remedy = `${symptom.remedy} This finding clears after the next pass; "reconcile" forces one.`;
  return failed('workers', message, remedy);
}
