/** What each released version leaves in Temporal. `RECORD=1` first records this version, which must be a new one. */
import { globSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import path from 'node:path';
import { jest } from '@jest/globals';
import { historyToJSON } from '@temporalio/common/proto-utils';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { steward } from '../../../controllers/index.ts';
import manifest from '../../../package.json' with { type: 'json' };
import { ensureSearchAttributes } from '../../../workers/temporal/search-attributes.ts';
import { eventually } from '../../support/eventually.ts';
import { bundleOf, ROOT } from '../../support/program.ts';
import { FIRST_CONTROLLERS } from '../../support/released.ts';
import { useWorld } from '../../support/world.ts';
import { useOutside } from '../support/outside.ts';
import { editAll, Population } from '../support/population.ts';

jest.setTimeout(300_000);

const FOLDER = path.join(ROOT, 'test/fixtures/recordings');
/**
 * The recordings that today's code is allowed not to replay, as `'<version>/<controller>': 'the reason'`. An entry here
 * means that the upgrade restarts every workflow of that controller, each with a forced pass.
 */
const NOT_REPLAYED = {};

const world = useWorld();
const outside = useOutside(world);
let population, recordings;

const controllerOf = ({ id }) => id.split('/')[0];
const nameOf = ({ version, workflowId }) => `${version}/${controllerOf({ id: workflowId })}`;

/** A run that continued as new, so that its input carries something, and then had a pass with work to do. */
async function record(member) {
  const first = (await member.describe()).runId;
  while ((await member.describe()).runId === first) await member.force();
  await member.edit();
  await population.converges([member]);

  const history = await member.workflow((handle) => handle.fetchHistory());
  const [{ data }] = history.events[0].workflowExecutionStartedEventAttributes.input.payloads;
  const input = JSON.parse(Buffer.from(data).toString());
  // Workers are named after their machine.
  const { events } = JSON.parse(historyToJSON(history).replaceAll(hostname(), 'worker'));
  const recording = { workflowId: member.id, input, memo: (await member.describe()).memo, events };
  const file = path.join(FOLDER, manifest.version, `${controllerOf(member)}.json`);
  mkdirSync(path.dirname(file), { recursive: true });
  // A released version's recording is never replaced.
  writeFileSync(file, `${JSON.stringify(recording)}\n`, { flag: 'wx' });
}

/** The recordings that a build cannot replay, and whose runs it would replace. Any other error would leave a run stuck. */
async function replacedBy(controllers) {
  const sinks = { telemetry: { passEnded: { fn() {} } } };
  const options = { sinks, workflowBundle: { codePath: await bundleOf(controllers) } };
  const histories = recordings.map(({ workflowId, events }) => ({ workflowId, history: { events } }));
  const results = await Array.fromAsync(Worker.runReplayHistories(options, histories));
  expect(results).toHaveLength(recordings.length);
  expect(results.filter(({ error }) => error && error.name !== 'DeterminismViolationError')).toEqual([]);
  return recordings.filter((_, index) => results[index].error).map(nameOf);
}

beforeAll(async () => {
  Runtime.install({ logger: new DefaultLogger('ERROR'), shutdownSignals: [] });
  population = await Population.prepare(outside, { aws: 0, gcp: 0 });
  await editAll(population.members);
  if (process.env.RECORD) {
    outside.replica = await world.startSteward({ args: outside.args, env: outside.env });
    await population.converges();
    await Promise.all(population.members.map(record));
    await outside.replica.stop();
  }
  recordings = globSync('*/*.json', { cwd: FOLDER }).map((file) => ({
    version: path.dirname(file),
    ...JSON.parse(readFileSync(path.join(FOLDER, file), 'utf8')),
  }));
});

test('this version has a recording of every controller that it was released with', () => {
  const recorded = recordings.filter(({ version }) => version === manifest.version);
  const released = manifest.version === '0.1.0' ? FIRST_CONTROLLERS : steward.controllers.map(({ name }) => name);
  expect(recorded.map(({ workflowId: id }) => controllerOf({ id })).sort()).toEqual(released.toSorted());
});

test("today's code replays every recorded history, except those that are listed with a reason", async () => {
  expect((await replacedBy()).sort()).toEqual(Object.keys(NOT_REPLAYED).sort());
});

test('a build whose passes take other steps replays none of them', async () => {
  expect(await replacedBy('test/fixtures/next-build.ts')).toEqual(recordings.map(nameOf));
});

test("today's code goes on from every recorded input and memo, as a run that replaces another must", async () => {
  await eventually(() => ensureSearchAttributes(world.stack.temporal.client));
  for (const some of Map.groupBy(recordings, ({ version }) => version).values()) {
    const members = some.map(({ workflowId }) => population.members.find(({ id }) => id === workflowId));
    await editAll(members);
    for (const [index, { workflowId, input, memo }] of some.entries()) {
      // Under another UID the workflow would drop all that it was given.
      const state = { ...memo.steward, uid: (await members[index].get()).metadata.uid };
      const options = { workflowId, taskQueue: 'steward', args: [input], memo: { ...memo, steward: state } };
      await world.temporal((client) =>
        client.workflow.start(controllerOf(members[index]), {
          ...options,
          workflowIdConflictPolicy: 'TERMINATE_EXISTING',
        }),
      );
    }

    outside.replica = await world.startSteward({ args: outside.args, env: outside.env });
    await population.converges(members);
    for (const [index, { input, memo }] of some.entries()) {
      const { passes, recent } = await members[index].status();
      expect(passes).toBeGreaterThan(memo.steward.passes);
      expect(recent).toContainEqual(input.carried.recent.at(-1));
    }
    await outside.replica.stop();
  }
});
