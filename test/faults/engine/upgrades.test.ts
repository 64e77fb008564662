import { jest } from '@jest/globals';
import { eventually } from '../../support/eventually.ts';
import { useWorld } from '../../support/world.ts';
import { useOutside } from '../support/outside.ts';
import { editAll, Population } from '../support/population.ts';
import { underEdits } from '../support/stream.ts';

jest.setTimeout(300_000);

const BUILDS = { this: undefined, 'the next': 'test/fixtures/next-build.ts' };
const DIFFER_AT_END = new Set(['cluster-catalog-v1', 'bundle']);

const world = useWorld();
const outside = useOutside(world);
const { links, clouds } = outside;
const running = {};
let population;

async function start(build) {
  // The new build starts while the registry hangs. Waiting for its catalogs would outlast the calls that hang.
  const env = { ...outside.env, STEWARD_SCALING_GROUP_POLL: '15s', STEWARD_CATALOG_FILL_TIMEOUT: '1s' };
  outside.replica = running[build] ??= await world.startSteward({ workflows: BUILDS[build], args: outside.args, env });
  return running[build];
}

/** The controllers that have had a run replaced since then. */
async function replacedSince(time) {
  const query = `ExecutionStatus = "Failed" AND CloseTime > "${time.toISOString()}"`;
  const runs = await world.temporal((client) => Array.fromAsync(client.workflow.list({ query })));
  return [...new Set(runs.map(({ type }) => type))];
}

/** Those of the runs that have not continued as new. */
async function notContinued(runs) {
  const latest = await world.temporal((client) =>
    Promise.all(runs.map(({ workflowId, runId }) => client.workflow.getHandle(workflowId, runId).describe())),
  );
  return latest.filter(({ status }) => status.name !== 'CONTINUED_AS_NEW');
}

/** Describes the run, unless both builds replay it: if they differ only at the end of a pass, it must hold a whole one. */
async function runThatDiffers(member) {
  const run = await member.describe();
  const [{ workflowExecutionStartedEventAttributes: started }] = await member.history(run.runId);
  const memo = started.memo?.fields?.steward;
  const passesAtStart = memo ? JSON.parse(Buffer.from(memo.data)).passes : 0;
  return !DIFFER_AT_END.has(run.type) || run.memo.steward.passes > passesAtStart ? run : undefined;
}

/** A workflow that rests in a new run has nothing to replay, so this leaves a pass in a run that will not rest. */
function leavePassInHistory(member) {
  return eventually(async () => {
    await member.force();
    const events = await member.history();
    expect(events.some((event) => event.markerRecordedEventAttributes)).toBe(true);
    expect(events.some((event) => event.timerStartedEventAttributes)).toBe(false);
  });
}

beforeAll(async () => {
  population = await Population.prepare(outside, { workload: 8, others: 2 });
  await editAll(population.members);
});

test.each([
  ['this', 'the next'],
  ['the next', 'this'],
])('from %s build to %s one, with both running for a while', async (from, to) => {
  const old = await start(from);
  await editAll(population.members);
  await population.converges();
  const began = new Date();

  // Nothing edits or forces these again: what they were doing has to come through by itself.
  const retrying = population.of('aws');
  const midPass = population.of('app', 'alphaCatalog', 'catalog', 'bundle', 'extension');
  const sleeping = [population.of('azure')[0], population.of('workload')[0]];
  await leavePassInHistory(sleeping[1]);
  const stuck = [...retrying, ...midPass];
  links.aws.cut();
  links.cf.hang();
  links.registry.hang();
  await editAll(stuck);
  await population.settles('Retrying', retrying);
  for (const member of midPass) {
    await eventually(async () => expect((await member.describe()).raw.pendingActivities).toMatchObject([{ state: 2 }]));
  }
  const hanging = (await Promise.all(midPass.map(runThatDiffers))).filter(Boolean);

  await start(to);
  await underEdits(population.without([...stuck, ...sleeping]), (round) => round().then(round));
  await population.converges(population.without(stuck));
  await old.stop();
  delete running[from];
  // If the handover is slow, a hanging call times out first. The old build then ends that pass, and its run too.
  const leftMidPass = await notContinued(hanging);

  // Only its poll can notice this.
  const [group, workload] = sleeping;
  clouds.azure.changeImage(group.groupId, clouds.azure.image(99));
  for (const link of Object.values(links)) link.restore();
  await workload.edit();
  await population.converges();

  // The builds do differ: the new one could not replay what the old one left mid-pass, or asleep.
  const left = [...leftMidPass, await workload.describe()].map(({ type }) => type);
  await eventually(async () => expect(await replacedSince(began)).toEqual(expect.arrayContaining(left)));
});
