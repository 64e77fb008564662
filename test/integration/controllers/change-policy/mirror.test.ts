/** The members on which a policy decides, while their watch is in trouble. */
import pMap from 'p-map';
import { defineController } from '../../../../index.ts';
import { Mirror } from '../../../../workers/change-policy/mirror.ts';
import { createLogger } from '../../../../workers/telemetry/log.ts';
import { crdFor, kindOf } from '../../../support/bundles.ts';
import { eventually } from '../../../support/eventually.ts';
import { Gateway } from '../../../support/gateway.ts';
import { useWorld } from '../../../support/world.ts';

const Apple = { ...kindOf('fruit.example', 'Apple', 'apples'), schema: (z) => z.object({}) };
const PAGE_SIZE = 500;
const WATCH = /watch=true/;

const world = useWorld({ crds: [crdFor(Apple)] });
let gateway, stop;
beforeEach(async () => {
  gateway = await new Gateway().listen(world);
  stop = new AbortController();
});
afterEach(async () => {
  stop.abort();
  await gateway.close();
});

/** Mirrors these apples through a watch that opens, but delivers nothing. */
async function mirrorOf(names) {
  const namespace = await world.namespace();
  await pMap(names, (name) => world.api.create(Apple, { metadata: { namespace, name } }), { concurrency: 16 });
  gateway.answer(WATCH, { status: 200 });
  const controller = defineController({ name: 'apple', kind: Apple, namespace: () => namespace, reconcile() {} });
  const host = {
    log: createLogger('silent'),
    scope: {},
    settings: { relistInterval: 3_600_000 },
    signal: stop.signal,
    kubernetes: () => gateway.api,
  };
  const mirror = new Mirror(controller, { missing: [] }, host, { onChange() {}, onListed() {} });
  await eventually(() => expect(mirror.synced).toBe(true));
  const ripen = (name) => world.api.patch(Apple, { namespace, name }, { metadata: { labels: { ripe: 'true' } } });
  return { mirror, ripen };
}

const ripeOnes = ({ members }) => members.filter(({ labels }) => labels?.ripe).map(({ name }) => name);

test('a decision lists nothing, unless the watch is behind what an earlier decision has seen', async () => {
  const { mirror, ripen } = await mirrorOf(['a']);
  const { resourceVersion } = (await ripen('a')).metadata;
  expect(ripeOnes(await mirror.roster(undefined, stop.signal))).toEqual([]);

  const roster = await mirror.roster(resourceVersion, stop.signal);
  expect([ripeOnes(roster), roster.version]).toEqual([['a'], resourceVersion]);
});

test('a decision never sees the new first page of a list beside the old second one', async () => {
  const { mirror, ripen } = await mirrorOf([...Array.from({ length: PAGE_SIZE }, (_, n) => `a${n}`), 'z']);
  await ripen('z');
  await ripen('a0');
  gateway.restore();
  gateway.answer(WATCH, { status: 200, body: `${JSON.stringify({ type: 'ERROR', object: { code: 410 } })}\n` });
  gateway.answer(/continue=/, { status: 429, headers: { 'retry-after': '3600' }, times: 1 });
  const secondPages = () => gateway.requests.filter((url) => url.includes('continue='));
  await eventually(() => expect(secondPages()).toHaveLength(2));
  expect(ripeOnes(mirror)).toEqual(['a0']);

  expect(ripeOnes(await mirror.roster(undefined, stop.signal))).toEqual(['a0', 'z']);
});
