/** A first install against Helm's own, and what a change to a catalog costs the extensions that it does not affect. */
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { chartMetadata, chartOf } from '../../../activities/helm/chart.ts';
import { Revision } from '../../../activities/helm/revisions.ts';
import { ClusterExtension } from '../../../controllers/operator-controller/kinds.ts';
import { until } from '../../../infra/sandbox/until.ts';
import { findCondition } from '../../../resources/conditions.ts';
import { Extensions } from '../../support/extensions.ts';
import { Fleet } from '../fleet.ts';
import { atMost, percentile } from '../report.ts';
import { timed, withRig } from '../rig.ts';

const CATALOG = 'operators';

export function measure(tiny) {
  const [installs, total] = tiny ? [1, 2] : [11, 100];
  return withOperators(total, async (bench) => [
    ...(await firstInstall(bench, installs)),
    ...(await catalogChange(bench)),
  ]);
}

/** Serves one catalog with this many operators, which the fleet installs in order, and with one that it never does. */
export function withOperators(count, action) {
  return withRig(async (rig) => {
    const extensions = new Extensions(rig);
    await extensions.start();
    await extensions.startSteward();
    const operators = Array.from({ length: count }, (_, index) => extensions.package(`steward-${index}x`));
    const unused = extensions.package('unused');
    for (const one of [...operators, unused]) await Promise.all([one.add('1.0.0'), one.prepare()]);
    const metas = () => [...operators, unused].flatMap((one) => one.metas());
    const publish = () => extensions.serve(CATALOG, metas());
    await publish();

    const fleet = await Fleet.open(rig, 'steward', {
      kind: ClusterExtension,
      spec: (_, name) => extensions.package(name).draft({ selector: undefined }).spec,
      shows: ({ status }) => findCondition(status?.conditions, 'Installed')?.status === 'True',
    });
    return action({ rig, extensions, operators, unused, publish, fleet }).finally(() => fleet.close());
  });
}

/** The two take turns, and each one's first install only warms it up. */
export async function firstInstall(bench, count) {
  const [ours, theirs] = [[], []];
  for (const operator of bench.operators.slice(0, count + 1)) {
    ours.push(await sleep(200).then(() => timed(() => bench.fleet.grow(1))));
    await operator.extension.converges('1.0.0');
    const args = await prepareHelm(bench.rig, operator);
    theirs.push(await sleep(200).then(() => timed(() => bench.extensions.helm(args))));
  }
  const [steward, helm] = [ours, theirs].map((times) => percentile(times.slice(1), 0.5));
  return [
    ['a first install: Steward, ms', steward],
    ['a first install: helm install, ms', helm],
    ['a first install: Steward / helm install', steward / helm, atMost(2)],
  ];
}

/** Writes a chart of the objects that Steward has installed, under another name. Returns the arguments that install it. */
async function prepareHelm(rig, operator) {
  const name = operator.name.replace('steward', 'helm');
  const [secret] = await operator.extension.secrets();
  const text = JSON.stringify(new Revision(secret).objects).replaceAll(operator.name, name);
  const objects = JSON.parse(text);
  for (const { metadata } of objects) Object.assign(metadata, { labels: undefined, ownerReferences: undefined });

  const chart = rig.stack.workspace.path(name);
  mkdirSync(path.join(chart, 'templates'), { recursive: true });
  for (const [file, content] of Object.entries(chartOf(chartMetadata(name, '1.0.0'), objects))) {
    writeFileSync(path.join(chart, file), content);
  }
  return ['install', name, chart, '--namespace', await rig.namespace(`${name}-system`)];
}

async function catalogChange({ rig, extensions, operators, unused, publish, fleet }) {
  await fleet.grow(operators.length - fleet.names.length);
  const all = operators.map(({ extension }) => extension);
  for (const extension of all) await extension.converges('1.0.0');
  await unused.add('2.0.0');

  const helmStarts = () => readFileSync(extensions.log, 'utf8').split('\n').length;
  // The catalog's own status and Events are named after it.
  const writes = () => rig.writes().filter(({ objectRef }) => !objectRef.name?.startsWith(CATALOG)).length;
  const before = { helmStarts: helmStarts(), writes: writes() };
  await publish();
  for (const extension of all) await until(`a pass of ${extension.id}`, () => hasFollowed(extension));
  // One of the catalog's writes may have started those passes before the new content was served.
  for (const extension of all) await extension.force();

  const title = `a catalog changes, ${all.length} extensions`;
  return [
    [`${title}: starts of Helm`, helmStarts() - before.helmStarts, atMost(0)],
    [`${title}: writes`, writes() - before.writes, atMost(0)],
  ];
}

async function hasFollowed(extension) {
  const { phase, recent } = await extension.status();
  return phase === 'Converged' && recent.some(({ causes }) => causes.some((cause) => cause.includes(CATALOG)));
}
