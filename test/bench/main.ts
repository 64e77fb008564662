/** `npm run bench -- [--tiny] [--runs N] [measure…]`. The method is in `docs/performance.md`. */
import os from 'node:os';
import { parseArgs } from 'node:util';
import createRunFolder from '../support/run-folder.js';
import { tabulate } from './report.ts';

const MEASURES = [
  'latency',
  'throughput',
  'cold-start',
  'slow-api',
  'fan-out',
  'rollout',
  'isolation',
  'failover',
  'scale',
  'churn',
  'commands',
  'catalog',
  'resolution',
  'release',
  'extension',
  'actions',
];

function refuse(problem) {
  console.error(`${problem}\nUsage: npm run bench -- [--tiny] [--runs N] [${MEASURES.join(' | ')}]…`);
  process.exit(2);
}

function readArguments() {
  try {
    return parseArgs({ options: { tiny: { type: 'boolean' }, runs: { type: 'string' } }, allowPositionals: true });
  } catch (error) {
    return refuse(error.message);
  }
}

const { values, positionals } = readArguments();
const { tiny = false, runs = tiny ? '1' : '3' } = values;
if (!/^[1-9]\d*$/.test(runs)) refuse(`--runs: expected a whole number above 0, got ${runs}`);
for (const name of positionals) if (!MEASURES.includes(name)) refuse(`there is no measure ${name}`);

createRunFolder();
// The modules that start servers need the run's folder when they load.
(await import('./versions.ts')).prepareVersions(tiny);
const memory = Math.round(os.totalmem() / 2 ** 30);
console.log(`${os.availableParallelism()} × ${os.cpus()[0]?.model}, ${memory} GiB, Node ${process.version}`);
console.log(
  tiny ? 'A tiny size: these figures mean nothing.' : `Medians of ${runs} runs, with the least and the most.`,
);

for (const name of positionals.length > 0 ? positionals : MEASURES) {
  const { measure, maxRuns = Infinity } = await import(`./measures/${name}.ts`);
  const results = [];
  while (results.length < Math.min(Number(runs), maxRuns)) results.push(await measure(tiny));
  console.log(`\n${name}\n${tabulate(results)}`);
}
