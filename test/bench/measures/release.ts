/** A forced pass over an installed operator that has not changed, against Helm's upgrade to the same chart. */
import { mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { tsToMs } from '@temporalio/common';
import { chartMetadata, chartOf } from '../../../activities/helm/chart.ts';
import { until } from '../../../infra/sandbox/until.ts';
import { reconcileSignal } from '../../../workflows/lifecycle/protocol.ts';
import { Bundles, crdFor, kindOf } from '../../support/bundles.ts';
import { configMap } from '../../support/operator.ts';
import { atLeast, percentile } from '../report.ts';
import { timed, withRig } from '../rig.ts';

/** The size of a middling operator: 5 CRDs of 30 kB, and 10 small objects. */
function objectsOf(name) {
  const crds = Array.from({ length: 5 }, (_, index) =>
    crdFor(kindOf(`${name}.example`, `Kind${index}`, `kind${index}s`)),
  );
  const fields = Array.from({ length: 150 }, (_, index) => [
    `field${index}`,
    { type: 'string', description: 'word '.repeat(32) },
  ]);
  for (const crd of crds) crd.spec.versions[0].schema.openAPIV3Schema.properties = Object.fromEntries(fields);
  return [...crds, ...Array.from({ length: 10 }, (_, index) => configMap(`settings-${index}`, { name }))];
}

export function measure(tiny) {
  async function median(action) {
    const times = [];
    while (times.length < (tiny ? 1 : 11)) times.push(await sleep(200).then(action));
    return percentile(times, 0.5);
  }

  return withRig(async (rig) => {
    const bundles = new Bundles(rig);
    await bundles.start();
    const steward = await bundles.startSteward();
    await rig.namespace('kuberpak-system');
    await bundles.filled('ours', 'ours', objectsOf('ours'));
    const instance = await bundles.instance('ours', 'ours');
    await until('the release', async () => (await instance.status()).phase === 'Converged');

    const passes = () => steward.logs().filter(({ msg }) => msg === 'pass converged');
    const pass = await median(async () => {
      const [earlier, sentAt] = [passes().length, Date.now()];
      await instance.workflow((handle) => handle.signal(reconcileSignal));
      await until('the pass', () => passes()[earlier]);
      // The log lags by a quarter of a second.
      const { events } = await instance.workflow((handle) => handle.fetchHistory());
      return tsToMs(events.at(-1).eventTime) - sentAt;
    });
    await steward.kill();

    const chart = rig.stack.workspace.path('chart');
    mkdirSync(path.join(chart, 'templates'), { recursive: true });
    for (const [file, text] of Object.entries(chartOf(chartMetadata('theirs', '1.0.0'), objectsOf('theirs')))) {
      writeFileSync(path.join(chart, file), text);
    }
    const helm = (...args) => timed(() => bundles.helm([...args, '--server-side=false', 'theirs', chart]));
    await helm('install');
    const dryRun = await median(() => helm('upgrade', '--dry-run=server'));
    const upgrade = await median(() => helm('upgrade'));
    return [
      ['Steward, ms', pass],
      ['helm upgrade, ms', upgrade],
      ['helm upgrade --dry-run=server, ms', dryRun],
      ['helm upgrade / Steward', upgrade / pass],
      ['its dry run / Steward', dryRun / pass, atLeast(3)],
    ];
  });
}
