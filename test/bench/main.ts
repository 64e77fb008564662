/** `npm run bench -- [--tiny] [--runs N] [measure…]`. The method is in `docs/performance.md`. */
import os from 'node:os';
import { parseArgs } from 'node:util';
import createRunFolder from '../support/run-folder.js';
import { tabulate } from './report.ts';

const MEASURES = [
  'latency',
  'throughput',
  'fan-out',
  'rollout',
  'isolation',
  'failover',
  'scale',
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
const memory = Math.round(os.totalmem() / 2 ** 30);
console.log(`${os.availableParallelism()} × ${os.cpus()[0]?.model}, ${memory} GiB, Node ${process.version}`);
console.log(
  tiny ? 'A tiny size: these figures mean nothing.' : `Medians of ${runs} runs, with the least and the most.`,
);

for (const name of positionals.length > 0 ? positionals : MEASURES) {
  const { measure } = await import(`./measures/${name}.ts`);
  const results = [];
  while (results.length < Number(runs)) results.push(await measure(tiny));
  console.log(`\n${name}\n${tabulate(results)}`);
}
