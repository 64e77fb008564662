/** One role of a program, as it is installed in one namespace. */
export interface InstalledRole {
  program: string;
  namespace: string;
  name: string;
}

/** The metadata of the role's ServiceAccount, Deployment and PodDisruptionBudget. The labels also select its pods. */
export function metadataOf({ program, namespace, name }: InstalledRole) {
  const labels = { 'app.kubernetes.io/name': program, 'app.kubernetes.io/component': name };
  return { name: `${program}-${name}`, namespace, labels };
}
