import { Gauge, type Registry } from 'prom-client';
import { PHASES, type PolicyStatus } from '../../resources/change-policy/kind.ts';

const STATES = ['pending', 'inProgress', 'done', 'failed'] as const;

/** The gauges that repeat the statuses of the change policies. Every replica of the controller role exports them. */
export function policyGauges(registry: Registry) {
  let policies: readonly { name: string; status: PolicyStatus }[] = [];
  new Gauge({
    name: 'steward_rollout_phase',
    help: 'Whether a change policy is in this phase.',
    labelNames: ['policy', 'phase'],
    registers: [registry],
    collect() {
      this.reset();
      for (const { name: policy, status } of policies) {
        for (const phase of PHASES) this.set({ policy, phase }, Number(status.phase === phase));
      }
    },
  });
  new Gauge({
    name: 'steward_rollout_members',
    help: "The members of a change policy's wave.",
    labelNames: ['policy', 'wave', 'state'],
    registers: [registry],
    collect() {
      this.reset();
      for (const { name: policy, status } of policies) {
        for (const wave of status.waves ?? []) {
          for (const state of STATES) this.set({ policy, wave: wave.name, state }, wave[state]);
        }
      }
    },
  });
  return { show: (latest: typeof policies) => void (policies = latest) };
}
