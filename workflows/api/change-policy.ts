/** What the controller of change policies needs from the engine. None of it is public. */
import type { createMemberActivities } from '../../activities/change-policy/member-activities.ts';
import type { createPolicyActivities, Owner } from '../../activities/change-policy/policy-activities.ts';
import { POLICY_CONTROLLER } from '../../resources/change-policy/kind.ts';
import { SECOND } from '../../resources/duration.ts';
import { CONTROLLER_ROLE, defineService, read, write } from './service.ts';

export { ChangePolicy, memberCountOf, POLICY_CONTROLLER } from '../../resources/change-policy/kind.ts';

export type PolicyActivities = ReturnType<typeof createMemberActivities> & ReturnType<typeof createPolicyActivities>;

/** An admission webhook may take 30 s to time out. */
const OPTIONS = { local: true, timeout: 45 * SECOND };
const IN_OWNER = { ...OPTIONS, delegate: ({ program, controller }: Owner) => ({ program, controller }) };

/** Every program's controller role runs these steps. */
export const policyService = defineService<PolicyActivities>({
  name: POLICY_CONTROLLER,
  role: CONTROLLER_ROLE,
  steps: {
    ask: write(({ from, to }) => `ask to change ${from} → ${to}`, OPTIONS),
    preview: read(({ from, to }) => `check the policies for ${from} → ${to}`, OPTIONS),
    report: write(({ pass }) => `report ${pass.phase} to the policies`, { local: true, bestEffort: true }),
    locate: read(({ controller }) => `find the controller ${controller}`, OPTIONS),
    evaluate: read(() => 'decide', IN_OWNER),
    notify: write(({ updates }) => `tell ${updates.length} of the members`, IN_OWNER),
  },
});
