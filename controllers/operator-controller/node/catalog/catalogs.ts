/** The v1 ClusterCatalogs as a consumer sees them, whoever serves them. */
import { matcherOf, selectorProblem } from '../../../../activities/change-policy/selector.ts';
import { findCondition, type KubernetesClient } from '../../../../index.ts';
import { V1Catalog } from '../../../catalogd/kinds.ts';
import type { CatalogFilter } from '../../kinds.ts';

export interface Catalog {
  name: string;
  labels: Record<string, string>;
  priority: number;
  /** False for `availabilityMode: Unavailable`. */
  available: boolean;
  /** Undefined unless the catalog is `Serving`. `image` has the content's digest. */
  served?: { base: string; image: string } | undefined;
  /** Why the catalog's own controller is not done, if it says so. */
  trouble?: string | undefined;
}

/** The objects are not parsed, because that would drop the labels that a selector may name. */
export async function listCatalogs(api: KubernetesClient, signal: AbortSignal): Promise<Catalog[]> {
  return (await api.list<V1Catalog>(V1Catalog, {}, signal)).map(catalogOf);
}

function catalogOf({ metadata, spec, status }: V1Catalog): Catalog {
  const base = findCondition(status?.conditions, 'Serving')?.status === 'True' ? status?.urls?.base : undefined;
  const progress = findCondition(status?.conditions, 'Progressing');
  return {
    name: metadata.name,
    labels: metadata.labels ?? {},
    priority: spec.priority ?? 0,
    available: spec.availabilityMode !== 'Unavailable',
    served: base ? { base, image: status?.resolvedSource?.image.ref ?? '' } : undefined,
    trouble: progress?.reason === 'Succeeded' ? undefined : progress?.message,
  };
}

const OPERATORS = ['In', 'NotIn', 'Exists', 'DoesNotExist'] as const;

/** Returns the catalogs that match, or else the field of the selector that Kubernetes would refuse, and why. */
export function selectCatalogs(
  catalogs: readonly Catalog[],
  { matchLabels, matchExpressions: written = [] }: CatalogFilter['selector'] = {},
): Catalog[] | { problem: string } {
  const matchExpressions = [];
  for (const [at, expression] of written.entries()) {
    const operator = OPERATORS.find((known) => known === expression.operator);
    if (!operator) return { problem: `matchExpressions[${at}].operator: expected one of ${OPERATORS.join(', ')}` };
    matchExpressions.push({ ...expression, operator });
  }
  const selector = { matchLabels, matchExpressions };
  const problem = selectorProblem(selector);
  return problem ? { problem } : catalogs.filter(matcherOf(selector));
}
