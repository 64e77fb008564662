/** What Argo CD and Flux make of an object, given the checks that `health-checks` prints. */
import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import { Environment, EvaluationError } from '@marcbachmann/cel-js';
import { ensureTools } from '../../cli/bootstrap/tools.js';
import { argoCdPatch } from '../../cli/commands/health-checks/argocd.ts';
import { checksOf } from '../../cli/commands/health-checks/checks.ts';
import { fluxPatch } from '../../cli/commands/health-checks/flux.ts';
import { steward } from '../../controllers/index.ts';
import { scratchFolder } from './program.ts';

export const everyCheckOf = (program) =>
  checksOf(
    program,
    program.controllers.map(({ name }) => name),
  );

/** The real `argocd`'s `{ status, message }`. The status is Healthy, Progressing, Degraded or Suspended. */
export async function argoCdHealth(object, { program = steward } = {}) {
  const { argocd } = await ensureTools(['argocd']);
  const patch = argoCdPatch(everyCheckOf(program));
  const folder = scratchFolder('argocd');
  const settings = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'argocd-cm' }, ...patch };
  writeFileSync(path.join(folder, 'argocd-cm.json'), JSON.stringify(settings));
  writeFileSync(path.join(folder, 'object.json'), JSON.stringify(object));

  const args = 'admin settings resource-overrides health object.json --argocd-cm-path argocd-cm.json'.split(' ');
  const env = { HOME: folder, KUBECONFIG: '/dev/null' };
  const { stdout, stderr } = await promisify(execFile)(argocd, args, { cwd: folder, env });
  const [, status, message] = /^STATUS: (\w+)\nMESSAGE: (.*)\n$/s.exec(stdout) ?? [];
  if (!status) throw new Error(`argocd gave no verdict: ${stdout}${stderr}`);
  return { status, message };
}

const cel = new Environment({ unlistedVariablesAreDyn: true, enableOptionalTypes: true });

/** Returns undefined if the expression reads a top-level field that the object lacks. Any other error is a bug. */
function evaluateLocally(expression, object) {
  try {
    return cel.evaluate(expression, object);
  } catch (error) {
    if (error instanceof EvaluationError && error.code === 'unknown_variable') return undefined;
    throw error;
  }
}

/**
 * Current, Failed or InProgress, by the steps that Flux's controller takes. An expression that cannot be evaluated keeps
 * Flux waiting, so it gives InProgress.
 */
export async function fluxHealth(object, { program = steward, evaluate = evaluateLocally } = {}) {
  const groupKind = ({ apiVersion, kind }) => `${kind}.${apiVersion.split('/')[0]}`;
  const { healthCheckExprs } = fluxPatch(everyCheckOf(program)).spec;
  const { failed, current } = healthCheckExprs.find((entry) => groupKind(entry) === groupKind(object));

  const { generation } = object.metadata;
  if ((object.status?.observedGeneration ?? generation) !== generation) return 'InProgress';
  const hasFailed = await evaluate(failed, object);
  if (hasFailed) return 'Failed';
  return hasFailed === false && (await evaluate(current, object)) ? 'Current' : 'InProgress';
}
