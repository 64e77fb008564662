import { DatabaseSync } from 'node:sqlite';
import { eventually } from '../../support/eventually.ts';
import { createWorkload } from '../../support/keptn.ts';
import { useWorld } from '../../support/world.ts';

const world = useWorld();

/** Every list and count fails without this table, and nothing else does. */
function renameVisibilityTable(from, to) {
  const database = new DatabaseSync(world.stack.temporal.database, {
    timeout: 10_000,
    enableDoubleQuotedStringLiterals: true,
  });
  database.exec(`ALTER TABLE ${from} RENAME TO ${to}`);
  database.close();
}

test("while only Temporal's visibility store fails, edits are handled, also those made during a restart", async () => {
  const options = { args: ['--controllers', 'keptn-workload'], env: { STEWARD_COMPARE_INTERVAL: '1s' } };
  const steward = await world.startSteward(options);
  const workload = await createWorkload(world, 'default', 'web');
  await workload.settles('Converged');

  renameVisibilityTable('executions_visibility', 'unreachable');
  await expect(world.temporal((client) => client.workflow.count())).rejects.toThrow('Failed to count');
  await eventually(() => expect(steward.daemon.log()).toMatch(/search attributes.*\n/));
  await workload.deploy('2');

  await steward.stop();
  await workload.patch({ spec: { version: '3' } });
  await steward.start();
  await workload.reaches({ status: { currentVersion: '3' } });
  await (await createWorkload(world, 'default', 'late')).reaches({ status: { currentVersion: '1' } });

  renameVisibilityTable('unreachable', 'executions_visibility');
  await steward.compares('keptn-workload');
});
