import { blocked, converged, defineController, MINUTE, Patcher, waiting } from '../../workflows/api/index.ts';
import type { Outcome, Pass } from '../../workflows/api/index.ts';
import { followAll, outcomeOf, recordRejection } from '../../workflows/api/release.ts';
import { V1Catalog } from '../catalogd/kinds.ts';
import { advice } from './advice.ts';
import { isInstalled } from './bundle.ts';
import { choose, type Choice } from './choice.ts';
import {
  bundleToDeploy,
  deploy,
  keepCrds,
  keepInstalled,
  withFailedRollback,
  type ExtensionPatcher,
  type Settled,
} from './deploy.ts';
import { ClusterExtension } from './kinds.ts';
import { release } from './release.ts';
import { resolver } from './resolver.ts';
import { statusFor, type Report } from './status.ts';

const uses = { resolver, release };
type ExtensionPass = Pass<unknown, typeof uses>;

export const clusterExtension = defineController({
  name: 'cluster-extension',
  kind: ClusterExtension,
  optIn: true,
  conditions: 'abnormal',
  permits: true,
  settings: (env) => ({ poll: env.duration('STEWARD_EXTENSION_POLL') ?? 5 * MINUTE }),
  uses,
  poll: (_, settings) => settings.poll,
  // A selector may name any label, and the kind shows only one. So every write to a catalog counts.
  follows: [followAll(V1Catalog, ({ metadata }) => metadata.resourceVersion)],
  advice,

  async reconcile(extension, pass) {
    const patcher = new Patcher(pass.cluster, ClusterExtension, extension);
    let settled = await keepInstalled(patcher, pass);
    const { installed } = settled.inspection;

    let choice = await choose(extension, installed, pass);
    if (choice.bundle) await pass.release.explain({ bundle: choice.bundle, why: choice.why });

    const bundle = bundleToDeploy(choice, settled);
    if (bundle) {
      settled = await deploy(patcher, bundle, choice, pass);
      // An upgrade makes one hop. A first install has no successor, because it takes the best bundle of all.
      if (installed && !settled.problem) choice = await choose(extension, bundle, pass);
    }
    return conclude(patcher, settled, choice, pass);
  },

  finalizer: {
    name: 'olm.operatorframework.io/cleanup-unpack-cache',
    others: ['olm.operatorframework.io/cleanup-contentmanager-cache'],
    /** The garbage collector deletes the other objects. */
    async cleanup(extension, pass) {
      await keepCrds(extension, pass);
      return converged();
    },
  },
});

async function conclude(patcher: ExtensionPatcher, settled: Settled, choice: Choice, pass: ExtensionPass) {
  const { installed, availability } = settled.inspection;
  const cause = settled.problem ?? choice.problem;
  const problem = cause && withFailedRollback(cause, settled.inspection);
  const next = choice.bundle && !isInstalled(choice.bundle, installed) ? choice.bundle : undefined;
  const report = { installed, availability, deprecations: choice.resolved?.deprecations, problem, next };
  await recordRejection(patcher, cause);
  await patcher.setStatus(statusFor(patcher.object, report, pass.now));
  return outcomeFor(report);
}

/** A change policy counts an upgrade as done when a pass converges, so that takes a running operator. */
function outcomeFor({ problem, next, availability }: Report): Outcome {
  if (problem) return outcomeOf(problem);
  if (next) return waiting('RollingOut', `bundle ${next.name} comes next`, { delay: 0, expected: true });
  if (availability?.state === 'stalled') return blocked('OperatorUnavailable', availability.message);
  return availability?.state === 'unavailable' ? waiting('OperatorUnavailable', availability.message) : converged();
}
