/** An hour in which workloads come, change and go, and scaling groups are polled. Nothing may pile up or get lost. */
import { readdirSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../../../infra/sandbox/until.ts';
import { Fleet } from '../fleet.ts';
import { groupsOn, withAws } from '../groups.ts';
import { liveHeapMiB, WEIGHABLE } from '../heap.ts';
import { atMost } from '../report.ts';
import { residentMiB, withRig } from '../rig.ts';

/** One run takes over an hour. */
export const maxRuns = 1;

const ROLES = ['dispatcher', 'controller', 'cloud'];
/** In each round one workload is created, one is deleted and two are edited. */
const ROUND = 400;

export function measure(tiny) {
  // There are more workloads than the cache holds. The warm-up fills it, and lets V8 compile what is hot.
  const [workloadCount, groupCount, warmUp, duration] = tiny ? [4, 1, 1, 1] : [1000, 20, 5 * 60_000, 60 * 60_000];

  return withRig((rig) =>
    withAws(async (aws) => {
      const env = { ...aws.environment, ...WEIGHABLE, STEWARD_SCALING_GROUP_POLL: '10s' };
      const replicas = await Promise.all(
        ROLES.map((roles) => rig.steward('keptn-workload,scaling-group', { roles, env })),
      );
      const workloads = await Fleet.open(rig, 'steward');
      const groups = await Fleet.open(rig, 'steward', await groupsOn(rig, aws, 'prod'));
      await Promise.all([workloads.grow(workloadCount), groups.grow(groupCount)]);

      await churn(workloads, warmUp);
      const before = await Promise.all(replicas.map(weigh));
      const changes = await churn(workloads, duration);
      const after = await Promise.all(replicas.map(weigh));
      const astray = await workflowsAstray(rig, workloads);
      for (const fleet of [workloads, groups]) fleet.close();
      return [
        ['changes, each of which was handled', changes],
        ['workflows that are missing, left over or not converged', astray, atMost(0)],
        ...ROLES.flatMap((role, index) => growthOf(role, before[index], after[index])),
      ];
    }),
  );
}

/** Returns the number of changes. It throws if one of them is never handled. */
async function churn(fleet, duration) {
  let changes = 0;
  for (const end = Date.now() + duration; Date.now() < end; changes += 4) {
    const [oldest, ...others] = fleet.names;
    const edits = [1, 2].map((third) => fleet.edit(others[Math.floor((others.length * third) / 3)]));
    await Promise.all([fleet.remove(oldest), ...edits, fleet.grow(1), sleep(ROUND)]);
  }
  return changes;
}

async function weigh(replica) {
  const files = readdirSync(`/proc/${replica.daemon.pid}/fd`).length;
  const handles = await replica.metric('nodejs_active_resources');
  return { files, handles, resident: await residentMiB(replica), heap: await liveHeapMiB(replica) };
}

function growthOf(role, before, after) {
  const parts = {
    heap: 'MiB of live heap',
    resident: 'MiB resident',
    files: 'open files and sockets',
    handles: 'handles and timers',
  };
  return [
    ...Object.entries(parts).flatMap(([part, unit]) => [
      [`${role}, ${unit}, before`, before[part]],
      [`${role}, ${unit}, after`, after[part]],
    ]),
    [`${role}, live heap, after / before`, after.heap / before.heap, atMost(1.1)],
    // Pools of connections come and go, whereas a leak would leave thousands behind.
    ...['files', 'handles'].map((part) => [`${role}, more ${parts[part]}`, after[part] - before[part], atMost(10)]),
  ];
}

/** Temporal's list lags, so this gives it time to agree. */
async function workflowsAstray(rig, { names, namespace }) {
  const expected = new Set(names.map((name) => `keptn-workload/${namespace}/${name} Converged`));
  const query = 'WorkflowType = "keptn-workload" AND ExecutionStatus = "Running"';
  let astray;
  await until('the list of workflows', async () => {
    const runs = await rig.temporal((client) => Array.fromAsync(client.workflow.list({ query })));
    const found = new Set(runs.map(({ workflowId, memo }) => `${workflowId} ${memo?.steward?.phase}`));
    return (astray = found.symmetricDifference(expected).size) === 0;
  }).catch(console.error);
  return astray;
}
