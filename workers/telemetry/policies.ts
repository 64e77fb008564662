import { Counter, Gauge, type Registry } from 'prom-client';
import { PHASES, type PolicyStatus } from '../../resources/change-policy/kind.ts';

const STATES = ['pending', 'inProgress', 'done', 'failed'] as const;

/** The metrics of change policies. The gauges repeat their statuses, on every replica of the controller role. */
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
  new Gauge({
    name: 'steward_rollout_unverifiable',
    help: 'Whether a change policy gets no answer to the queries of a wave.',
    labelNames: ['policy'],
    registers: [registry],
    collect() {
      this.reset();
      for (const { name: policy, status } of policies) {
        const isUnanswered = status.rollout?.verifications?.some(({ result }) => result === 'NoAnswer');
        this.set({ policy }, Number(status.phase === 'Soaking' && isUnanswered === true));
      }
    },
  });
  const undecided = new Counter({
    name: 'steward_rollout_undecided_total',
    help: 'Requests for a permit that were held because a policy could not decide.',
    labelNames: ['controller'],
    registers: [registry],
  });
  return { undecided, show: (latest: typeof policies) => void (policies = latest) };
}
