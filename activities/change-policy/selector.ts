import type { LabelSelector } from '../../resources/change-policy/kind.ts';

export interface Selectable {
  namespace?: string | undefined;
  labels?: Record<string, string> | undefined;
}

export type Matcher = (object: Selectable) => boolean;

type Expression = NonNullable<LabelSelector['matchExpressions']>[number];

/** Returns the field of the selector that Kubernetes would refuse, and why. */
export function selectorProblem({ matchExpressions = [] }: LabelSelector = {}): string | undefined {
  const takesValues = ({ operator }: Expression) => operator === 'In' || operator === 'NotIn';
  const at = matchExpressions.findIndex((one) => takesValues(one) !== Boolean(one.values?.length));
  const wrong = matchExpressions[at];
  if (!wrong) return undefined;
  return `matchExpressions[${at}].values: ${wrong.operator} takes ${takesValues(wrong) ? 'at least one' : 'no'} value`;
}

export function matcherOf({ matchLabels = {}, matchExpressions = [], namespaces }: LabelSelector = {}): Matcher {
  const expressions: Expression[] = [
    ...Object.entries(matchLabels).map(([key, value]): Expression => ({ key, operator: 'In', values: [value] })),
    ...matchExpressions,
  ];
  return ({ namespace = '', labels = {} }) =>
    (namespaces?.includes(namespace) ?? true) && expressions.every((expression) => holds(expression, labels));
}

function holds({ key, operator, values = [] }: Expression, labels: Record<string, string>): boolean {
  const value = Object.hasOwn(labels, key) ? labels[key] : undefined;
  if (operator === 'Exists' || operator === 'DoesNotExist') return (value !== undefined) === (operator === 'Exists');
  return (value !== undefined && values.includes(value)) === (operator === 'In');
}
