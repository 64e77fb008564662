import { readFileSync } from 'node:fs';
import { load } from 'js-yaml';

/** The commit of version 0.1.0. */
export const RELEASED_COMMIT = 'b8d91b1';

/** The controllers of version 0.1.0, each of which replaces another project's controller. */
export const FIRST_CONTROLLERS = [
  'keptn-workload',
  'kpack-image',
  'scaling-group',
  'cluster-catalog',
  'cluster-catalog-v1',
  'bundle',
  'bundle-instance',
];

/** What the chart of version 0.1.0 allows the `dispatcher` or the `controller` role, with one verb in each entry. */
export function firstPermissionsOf(role) {
  const rules = load(readFileSync(new URL('../fixtures/rbac-0.1.0.yaml', import.meta.url), 'utf8'))[role];
  return rules.flatMap(({ verbs, ...rule }) => verbs.map((verb) => ({ verb, ...rule })));
}
