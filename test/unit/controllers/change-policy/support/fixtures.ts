import { policyOf } from '../../../../../activities/change-policy/policy.ts';

export const START = Date.parse('2030-01-07T00:00:00Z');

export function policyWith(spec, { name = 'nodes', generation = 1 } = {}) {
  return policyOf({
    apiVersion: 'kube-steward.io/v1alpha1',
    kind: 'ChangePolicy',
    metadata: { name, uid: name, generation, resourceVersion: '1' },
    spec: { controller: 'scaling-group', ...spec },
  });
}

/** A wave that selects the members whose label `track` is its name. */
export function wave(name, fields) {
  return { name, selector: { matchLabels: { track: name } }, ...fields };
}
