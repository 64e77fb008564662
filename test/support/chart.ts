import { execFile } from 'node:child_process';
import path from 'node:path';
import { loadAll } from 'js-yaml';
import { ensureTools } from '../../cli/bootstrap/tools.js';
import { ROOT } from './program.ts';

export const CHART = path.join(ROOT, 'infra/chart');
export const NAMESPACE = 'steward-system';

/** Helm, on this kubeconfig or on none. `values` are for `--values -`. */
export async function helm(args, { values = {}, kubeconfig = '/dev/null' } = {}) {
  const program = (await ensureTools(['helm'])).helm;
  const options = { env: { HOME: process.env.TEST_RUN_FOLDER, KUBECONFIG: kubeconfig }, maxBuffer: Infinity };
  return new Promise((resolve, reject) => {
    const child = execFile(program, ['--namespace', NAMESPACE, ...args], options, (error, stdout, stderr) =>
      error ? reject(new Error(stderr + stdout)) : resolve(stdout),
    );
    child.stdin.on('error', () => {}).end(JSON.stringify(values));
  });
}

/** Gives a function that picks the rendered objects of some kinds. */
export async function render(values, { release = 'steward', flags = [] } = {}) {
  const objects = loadAll(await helm(['template', release, CHART, '--values', '-', ...flags], { values }));
  return (...kinds) => objects.filter((object) => object && (kinds.length === 0 || kinds.includes(object.kind)));
}

export const roleOf = ({ metadata }) => metadata.labels['app.kubernetes.io/component'];
export const namesOf = (objects) => objects.map(({ metadata }) => metadata.name).sort();
