/** `resolver-process.ts <kubeconfig> <folder> <catalog> <packages> <samples>`: the step `resolve` in a fresh process. */
import { KubernetesClient } from '../../../activities/kubernetes/client.ts';
import { Connection } from '../../../activities/kubernetes/connection.ts';
import { loadKubeconfig } from '../../../activities/kubernetes/kubeconfig.ts';
import { resolverProvider } from '../../../controllers/operator-controller/node/catalog/provider.ts';
import { readEnvironment } from '../../../workers/config/environment.ts';
import { percentile } from '../report.ts';

const [kubeconfig, folder, catalog, packages, samples] = process.argv.slice(2);

const api = new KubernetesClient(new Connection(() => loadKubeconfig(kubeconfig)));
const { resolve } = await resolverProvider
  .configure(readEnvironment({ STEWARD_DATA_DIR: folder }))
  .create({ kubernetes: () => api, background() {} });

/** Each turn takes another package, so that none is answered from memory. */
async function timeOf(turn) {
  const filter = {
    packageName: `operator-${Math.floor((turn * Number(packages)) / (Number(samples) + 1))}`,
    selector: { matchLabels: { catalog } },
  };
  const start = performance.now();
  const result = await resolve({ filter }, { signal: new AbortController().signal });
  if (!result.bundle) throw new Error(result.failure.message);
  return performance.now() - start;
}

function liveMiB() {
  globalThis.gc();
  return process.memoryUsage().heapUsed / 2 ** 20;
}

// Linux starts a process's `maxRSS` at that of its parent, which holds the whole catalog.
let peakMiB = 0;
const sample = () => (peakMiB = Math.max(peakMiB, process.memoryUsage.rss() / 2 ** 20));
setInterval(sample, 5);

const first = await timeOf(0);
const times = [];
while (times.length < Number(samples)) times.push(await timeOf(times.length + 1));
sample();
console.log(JSON.stringify({ first, median: percentile(times, 0.5), peakMiB, liveMiB: liveMiB() }));
process.exit();
