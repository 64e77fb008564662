/**
 * Turns a bundle into the plain objects that run its operator.
 *
 * Guarantees: the same input gives the same objects in the same order. None appears twice, and none shares a value with
 * the bundle, which is left as it is.
 */
import type { Manifest } from '../../../../activities/helm/manifest.ts';
import type { Bundle } from './bundle.ts';
import { deployments } from './deployments.ts';
import { RenderError, unsupportedBundle } from './errors.ts';
import { placementProblem, type Placement } from './install-modes.ts';
import { merge } from './merge.ts';
import { rolesAndBindings, serviceAccounts } from './rbac.ts';
import { placed } from './shipped.ts';
import { bundleProblems } from './validate.ts';
import { crdsWithConversions, servingObjects, webhookConfigurations } from './webhooks.ts';

const GENERATORS = [serviceAccounts, rolesAndBindings, deployments, servingObjects, webhookConfigurations];

/** Throws a `RenderError`. */
export function renderBundle(bundle: Bundle, placement: Placement): Manifest[] {
  const problems = bundleProblems(bundle);
  if (problems.length > 0) throw unsupportedBundle(bundle.name, problems);
  const misplaced = placementProblem(bundle, placement);
  if (misplaced) throw new RenderError('InvalidConfiguration', misplaced);

  const { namespace } = placement;
  const shipped = [...crdsWithConversions(bundle, placement), ...bundle.others.map((one) => placed(one, namespace))];
  const generated = GENERATORS.flatMap((generate) => generate(bundle, placement));
  const { objects, conflicts } = merge(shipped, generated, namespace);
  if (conflicts.length > 0) throw unsupportedBundle(bundle.name, conflicts);
  // This copy also drops the fields that are undefined.
  return JSON.parse(JSON.stringify(objects)) as Manifest[];
}
