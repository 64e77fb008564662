import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';
import { SECOND } from '../../resources/duration.ts';
import type { Check } from './health.ts';
import { policyGauges } from './policies.ts';

export type Metrics = ReturnType<typeof createMetrics>;

/** The buckets range from one API call to a pass that sleeps or a change that takes many retries. */
export const SECONDS_BUCKETS = [0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 900, 3600];

/** No label holds a resource's name, because there may be a hundred thousand resources. */
export function createMetrics() {
  const registry = new Registry();
  const registers = [registry];
  collectDefaultMetrics({ register: registry });
  const counter = <Label extends string>(name: string, help: string, ...labelNames: Label[]) =>
    new Counter({ name, help, labelNames, registers });
  const gauge = <Label extends string>(name: string, help: string, ...labelNames: Label[]) =>
    new Gauge({ name, help, labelNames, registers });
  const seconds = <Label extends string>(name: string, help: string, ...labelNames: Label[]) =>
    new Histogram({ name, help, labelNames, registers, buckets: SECONDS_BUCKETS });

  return {
    registry,
    counter,
    passes: counter('steward_passes_total', 'Finished passes.', 'controller', 'outcome'),
    passDuration: seconds('steward_pass_duration_seconds', 'How long passes took.', 'controller', 'outcome'),
    convergence: seconds('steward_convergence_seconds', 'From a change to the pass that converged.', 'controller'),
    resources: gauge('steward_resources', 'Resources, as every dispatcher counts them.', 'controller', 'phase'),
    unconverged: gauge('steward_unconverged_seconds', 'The longest time without converging.', 'controller', 'phase'),
    behind: gauge('steward_workflows_behind', 'Workflows that owe a pass.', 'controller'),
    lag: gauge('steward_workflow_lag_seconds', 'The longest that a workflow has owed a pass.', 'controller'),
    backlog: gauge('steward_queue_backlog_tasks', 'Tasks that wait for a worker.', 'task_queue'),
    signals: counter('steward_signals_total', 'Signals that the dispatcher has sent.', 'controller'),
    comparisons: counter('steward_comparisons_total', 'Finished comparisons with Temporal.', 'controller'),
    replacements: counter('steward_workflows_replaced_total', 'Stuck workflows that were replaced.', 'controller'),
    deferrals: seconds('steward_deferral_seconds', 'How long retries and polls had to wait their turn.', 'controller'),
    watchRestarts: counter('steward_watch_restarts_total', 'Watches started over from a fresh list.', 'kind'),
    calls: counter('steward_calls_total', 'Attempts at steps on outside systems.', 'system', 'step', 'result'),
    callDuration: seconds('steward_call_duration_seconds', 'How long those attempts took.', 'system', 'step'),

    reachability: reachability(registry),
    watchContact: watchContact(registry),
    policies: policyGauges(registry),
  };
}

function reachability(registry: Registry) {
  const probes = new Map<'temporal' | 'kubernetes', Check>();
  new Gauge({
    name: 'steward_reachable',
    help: 'Whether the server answered the last probe.',
    labelNames: ['server'],
    registers: [registry],
    collect() {
      for (const [server, { problem }] of probes) this.set({ server }, problem === undefined ? 1 : 0);
    },
  });
  return { follow: probes.set.bind(probes) };
}

function watchContact(registry: Registry) {
  const watches: { controller: string; kind: string; heardAt: number }[] = [];
  new Gauge({
    name: 'steward_watch_last_contact_timestamp_seconds',
    help: 'When a watch last heard from the API server.',
    labelNames: ['controller', 'kind'],
    registers: [registry],
    collect() {
      // Watches of several namespaces share a series. The oldest is set last, so that the others cannot hide it.
      for (const { heardAt, ...labels } of watches.toSorted((a, b) => b.heardAt - a.heardAt)) {
        this.set(labels, heardAt / SECOND);
      }
    },
  });
  return {
    /** Returns the function to call whenever this watch hears from the server. */
    add(controller: string, kind: string): () => void {
      const watch = { controller, kind, heardAt: 0 };
      watches.push(watch);
      return () => void (watch.heardAt = Date.now());
    },
  };
}
