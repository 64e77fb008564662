/** Whole rollouts under faults, on two replicas. What has changed, and when, is read from the simulated cloud's log. */
import path from 'node:path';
import { sweep, useStack } from '../../../../infra/testing/index.ts';
import { HOUR, MINUTE, SECOND } from '../../../../resources/duration.ts';
import { useClouds } from '../../../support/constellation.ts';
import { eventually } from '../../../support/eventually.ts';
import { ROOT } from '../../../support/program.ts';
import { isAwsWrite, Rollout, rolloutScript } from '../../support/rollout.ts';
import { deleteDatabase, whileDead } from '../../support/servers.ts';

const ALL = process.env.FAULTS === 'all';
const seed = Number(process.env.FAULTS_SEED ?? 1);
/**
 * `recreated` is left out, because deleting a policy releases its changes. The sample also leaves out the two faults
 * that each cost the time of another rollout.
 */
const faults = ['failed', 'unanswered', ...(ALL ? ['changed', 'killed'] : [])];

const { aws, environment } = useClouds();
// Each change takes this long in the cloud, so that two that are let through together overlap in its log.
aws.inject({ match: aws.match('ModifyLaunchTemplate'), hold: SECOND, times: Infinity });

const stack = useStack({
  program: path.join(ROOT, 'cli/main.ts'),
  args: ['--controllers', 'scaling-group,change-policy'],
  replicas: 2,
  env: async () => ({
    ...environment(),
    AWS_ENDPOINT_URL: await stack.tap(aws.url, { isWrite: isAwsWrite }),
    STEWARD_CLOUD_RATE_LIMIT: '1000',
    // A poll would hide a lost signal.
    STEWARD_SCALING_GROUP_POLL: '20d',
  }),
});

test(
  'a rollout keeps its order, soak, approval and limit, whatever befalls a write',
  async () => {
    const script = rolloutScript(stack, aws, { soak: 2 * SECOND, approval: true, size: 2, limit: 1 });
    // A rollout takes dozens of passes, so more reruns at once would only make each of them time out.
    const options = {
      faults,
      stages: ['change'],
      sample: ALL ? Infinity : 2,
      seed,
      concurrency: 6,
      timeout: 3 * MINUTE,
    };
    const { writes, tried, missed } = await sweep(stack, script, options);
    process.stdout.write(`rollout: ${writes.length} writes, ${tried} faults tried, ${missed} missed\n`);

    const targets = [/changepolicies\/<name>\/status$/, /-canary$/, /-main-2x$/, /-main-2x\/status$/, /ModifyLaunch/];
    expect(writes).toEqual(expect.arrayContaining(targets.map((target) => expect.stringMatching(target))));
    expect(tried).toBeGreaterThan(missed);
  },
  HOUR,
);

test(
  "killed replicas and the loss of Temporal's database lose no approval, and skip no wave, soak or limit",
  async () => {
    const rollouts = Object.entries({
      // No recovery outlasts this soak, and the next one has to end by itself.
      soaking: { soak: HOUR, size: 1, limit: 1 },
      waking: { soak: 15 * SECOND, size: 1, limit: 1 },
      approved: { soak: 0, approval: true, size: 4, limit: 2 },
    }).map(([name, rules]) => new Rollout(stack, aws, name, rules));
    const [soaking, waking, approved] = rollouts;
    for (const one of rollouts) await one.want(1);
    for (const one of rollouts) await one.arrives(1);

    // The first change of the approved wave goes through. The cloud holds the others, and all their retries.
    const gate = Promise.withResolvers();
    const isCreation = aws.match('CreateLaunchTemplateVersion');
    const isHeld = (call) => isCreation(call) && approved.templates.slice(2).some((id) => call.body.includes(id));
    aws.inject({ match: isHeld, hold: gate.promise, times: Infinity });
    const progress = () => approved.changes().map(({ landed }) => landed);
    await Promise.all([soaking.want(2), approved.want(2)]);
    await eventually(async () => {
      await approved.attend();
      expect(progress()).toEqual([true, true, false, false]);
    });
    await soaking.policy.reaches({ status: { phase: 'Soaking' } });

    /** Waits until both held changes have been sent again, and until all that could move too early has had a pass. */
    async function recoversSince(time) {
      const sent = (id) => aws.calls.some((call) => call.arrivedAt > time && isHeld(call) && call.body.includes(id));
      await eventually(() => expect(approved.templates.filter(sent)).toHaveLength(2));
      for (const one of [soaking.policy, soaking.groups[1], approved.policy, approved.groups[4]]) await one.force();
      expect(progress()).toEqual([true, true, false, false]);
    }

    // Both replicas die. Then the one that has taken up the changes dies again, and the other takes over.
    const [first, second] = stack.replicas;
    const killedAt = Date.now();
    await Promise.all([first.stop(0), second.stop(0)]);
    await first.start();
    await recoversSince(killedAt);
    await second.start();
    const handedOverAt = Date.now();
    await whileDead([first], () => recoversSince(handedOverAt));

    await waking.want(2);
    await waking.policy.reaches({ status: { phase: 'Soaking' } });
    const { temporal } = stack.servers;
    const lostAt = Date.now();
    await whileDead([temporal.server], () => deleteDatabase(temporal));
    await recoversSince(lostAt);

    // Nobody approves again.
    gate.resolve();
    await Promise.all([approved.arrives(2), waking.arrives(2)]);
    expect(rollouts.map((one) => one.changes().length)).toEqual([1, 2, 5]);
    for (const one of rollouts) one.invariant();
  },
  5 * MINUTE,
);
