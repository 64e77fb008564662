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
