/** Throughput for new objects when each call to the API server takes 20 ms longer, as on a managed cluster. */
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { RELEASED_COMMIT } from '../../support/released.ts';
import { contest } from '../fleet.ts';
import { atLeast } from '../report.ts';
import { timed, withRig } from '../rig.ts';
import { ofBothVersions } from '../versions.ts';

const ROUND_TRIP = 20;

export async function measure(tiny) {
  const [warmUp, count] = tiny ? [1, 5] : [100, 1000];

  async function rate(rig, name, start) {
    const { env, close } = await distantCluster(rig);
    return contest(rig, name, start(env), async (fleet) => {
      await fleet.grow(warmUp);
      return (count / (await timed(() => fleet.grow(count)))) * 1000;
    }).finally(close);
  }

  const steward = (rig) => rate(rig, 'steward', (env) => rig.steward('keptn-workload', { env }));
  const { now, released } = await ofBothVersions((version) => withRig(steward, { version }));
  const serial = await withRig((rig) => rate(rig, 'serial', (env) => rig.informer('serial', 'keptn-workload', 1, env)));
  return [
    ['Steward, objects/s', now],
    [`${RELEASED_COMMIT}, objects/s`, released],
    ['serial, objects/s', serial],
    ['Steward / serial', now / serial, atLeast(3)],
  ];
}

/** Returns a `KUBECONFIG` that leads through a relay, which holds all data for half a round trip in each direction. */
async function distantCluster({ stack }) {
  const config = JSON.parse(readFileSync(stack.kubernetes.stewardKubeconfig, 'utf8'));
  const [{ cluster }] = config.clusters;
  const target = { host: '127.0.0.1', port: Number(new URL(cluster.server).port), noDelay: true };

  const relay = createServer({ noDelay: true }, (client) => {
    const server = connect(target);
    for (const [from, to] of [
      [client, server],
      [server, client],
    ]) {
      from.on('data', (data) => setTimeout(() => to.write(data), ROUND_TRIP / 2));
      from.on('close', () => setTimeout(() => to.destroy(), ROUND_TRIP / 2));
      from.on('error', () => {});
    }
  });
  await once(relay.listen(0, '127.0.0.1'), 'listening');

  cluster.server = `https://127.0.0.1:${relay.address().port}`;
  const file = stack.workspace.path('distant-kubeconfig');
  writeFileSync(file, JSON.stringify(config));
  return { env: { KUBECONFIG: file }, close: () => void relay.close() };
}
