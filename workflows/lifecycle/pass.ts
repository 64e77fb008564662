/** Builds the `pass` that a controller's code receives. */
import type { InitialRead } from '../../activities/kubernetes/activities.ts';
import type { ControllerConfig } from '../../resources/controller-config.ts';
import { kindKey } from '../../resources/kind.ts';
import type { Controller, Pass } from '../api/controller.ts';
import type { DurableSteps, LogMethod } from '../api/durable.ts';
import type { Outcome } from '../api/outcome.ts';
import { Approvals } from './approval.ts';
import { clusterService } from './cluster-service.ts';
import { Cluster } from './cluster.ts';
import type { DurableContext, PassMemory } from './durable-context.ts';
import { Freshness } from './freshness.ts';
import { Halt } from './halt.ts';
import { OnceRecords } from './once-records.ts';
import { OnceSteps } from './once.ts';
import { Permits } from './permit.ts';
import type { ReadSet } from './read-set.ts';
import type { LogLevel, Runtime } from './runtime.ts';
import { createServiceClient, durableSleep, type StepContext } from './steps.ts';
import { Waits } from './until.ts';

export interface PassContext {
  controller: Controller;
  config: ControllerConfig;
  readSet: ReadSet;
  initial: Pick<InitialRead, 'ahead' | 'health' | 'once' | 'build' | 'notes'>;
  /** Give this to use it after the pass. Default: one for this pass alone. */
  permits?: Permits;
  forced: boolean;
  retryDueAt?: number | undefined;
  memory: PassMemory;
  steps: StepContext;
}

export interface OpenPass {
  pass: Pass;
  /** Calls the controller's code. Returns its outcome, or that of the durable step that has ended the pass. */
  run(this: void, action: () => Promise<Outcome>): Promise<Outcome>;
}

export function createPass({
  controller,
  config,
  readSet,
  initial,
  forced,
  retryDueAt,
  memory,
  steps: base,
  permits = new Permits(controller.name, readSet, initial.notes),
}: PassContext): OpenPass {
  let resumedAt = 0;
  const now = () => Math.max(readSet.readAt, resumedAt);
  const steps: StepContext = {
    ...base,
    onSlowStep() {
      cluster.dropReadAhead();
      base.onSlowStep?.();
    },
    // This is the start of a workflow task, whose time is recorded in the history.
    onResumed: () => (resumedAt = base.runtime.now()),
    onTimeSpent: (start, allowed) => freshness.spend(start, allowed),
  };
  const halt = new Halt();
  const durable: DurableContext = {
    controller,
    readSet,
    memory,
    halt,
    steps,
    now,
    cluster: createServiceClient(clusterService, steps),
  };

  const { namespace, name } = readSet.own.object.metadata;
  const getOwn = () => durable.cluster.get({ kind: kindKey(controller.kind), ref: { namespace, name } });
  // In histories from version 0.1.0 the read has no build, and no deadline was extended. They must replay that way.
  const freshness = new Freshness({ controller, readSet, now, getOwn: initial.build && getOwn });
  const controlled = { ...steps, freshness, controlled: { halt } };
  const cluster = new Cluster({
    controller: controller.name,
    readSet,
    initial,
    steps: controlled,
    rechecks: durable.cluster,
  });

  const records = new OnceRecords(durable, initial.once);
  const [onceSteps, waits, approvals] = [new OnceSteps(durable, records), new Waits(durable), new Approvals(durable)];
  const replaceable = {
    once: Object.assign(onceSteps.run.bind(onceSteps), { result: onceSteps.result.bind(onceSteps) }),
    until: waits.until.bind(waits),
    approval: approvals.require.bind(approvals),
    permit: (change) => permits.require(durable, change, !initial.build),
    log: logOf(steps.runtime),
  } as DurableSteps;
  const services = Object.entries(controller.uses ?? {}).map(([key, service]) => [
    key,
    createServiceClient(service, controlled),
  ]);

  return {
    pass: {
      ...replaceable,
      retryDueAt,
      ...Object.fromEntries(services),
      cluster,
      settings: config.settings,
      forced,
      get now() {
        return now();
      },
      sleep: (milliseconds, label) => durableSleep(milliseconds, label, controlled),
    },
    async run(action) {
      if (memory.state.unsaved) await records.catchUp();
      const outcome = await halt.run(action).finally(() => onceSteps.close());
      if (outcome.type === 'converged') waits.forgetUnchecked();
      return outcome;
    },
  };
}

function logOf(runtime: Runtime): DurableSteps['log'] {
  const at =
    (level: LogLevel): LogMethod =>
    (message, fields) =>
      runtime.log(level, message, fields);
  return Object.assign(at('info'), { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') });
}
