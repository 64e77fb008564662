/** Fresh changes go ahead of retries. The retries come at a steady rate, so their count also limits a change's time. */
import { jest } from '@jest/globals';
import { createGroup, createVersion, useClouds } from '../../support/constellation.ts';
import { createWorkload } from '../../support/keptn.ts';
import { refuseVersions, untilCounted } from '../../support/troubles.ts';
import { useWorld } from '../../support/world.ts';

jest.setTimeout(240_000);

const world = useWorld({ temporal: 'unfair' });
const { aws, environment } = useClouds();
afterEach(() => world.killStewards());

const start = (controller, env) =>
  world.startSteward({ args: ['--controllers', controller], env: { ...environment(), ...env } });
const times = (count, create) => Promise.all(Array.from({ length: count }, (_, index) => create(index)));

test('a fresh change goes ahead of the retries of 150 that a policy refuses, which recover once it is lifted', async () => {
  const [troubled, elsewhere] = [await world.namespace(), await world.namespace()];
  await start('keptn-workload');
  const policy = await refuseVersions(world, troubled);
  await times(150, (index) => createWorkload(world, troubled, `web${index}`));
  await untilCounted(world, `StewardNamespace = "${troubled}" AND StewardPhase = "Retrying"`, 150);

  const refusals = () => world.writes().filter(({ responseStatus }) => responseStatus.code === 403).length;
  const before = refusals();
  const workload = await createWorkload(world, elsewhere, 'healthy');
  await workload.reaches({ status: { currentVersion: '1' } });
  await workload.deploy('2');
  expect(refusals() - before).toBeLessThan(25);

  await policy.restore();
  await untilCounted(world, `StewardNamespace = "${troubled}" AND StewardPhase = "Converged"`, 150);
});

test("a healthy group's calls go ahead of the retries of 60 for which the cloud answers 500", async () => {
  await start('scaling-group', { STEWARD_CLOUD_RATE_LIMIT: '5' });
  const healthy = await createGroup(world, aws);
  await healthy.reports(aws.OLD);
  const isFailing = (call) =>
    aws.match('DescribeAutoScalingGroups')(call) && !healthy.calls('DescribeAutoScalingGroups')(call);
  aws.inject({ match: isFailing, reply: { status: 500 }, times: Infinity });
  const nodeVersion = await createVersion(world, aws.NEW);
  await times(60, () => createGroup(world, aws, { nodeVersion }));
  await untilCounted(world, 'WorkflowType = "scaling-group" AND StewardPhase = "Retrying"', 60);

  const before = aws.calls.filter(isFailing).length;
  await healthy.version.want(aws.NEW);
  await healthy.reports(aws.NEW);
  expect(aws.calls.filter(isFailing).length - before).toBeLessThan(25);
});
