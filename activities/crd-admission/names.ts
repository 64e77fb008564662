/** What the API server demands of a CRD's names, versions and columns. */
import type { Problem } from '../../resources/crd/schema.ts';
import { kindId, type Column, type Kind } from '../../resources/kind.ts';
import { nameProblem } from '../../resources/object.ts';

const LABEL = /^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$/;
const COLUMN_TYPES = ['string', 'integer', 'number', 'boolean', 'date'];

const problem = (what: string, value: unknown, text: string) => ({
  path: `the ${what} ${JSON.stringify(value)}`,
  text,
});

export function* nameProblems(kind: Kind): Generator<Problem> {
  const { group, plural, versions, scope, crd: { shortNames = [], categories = [], columns = [] } = {} } = kind;
  if (!group.includes('.')) yield problem('group', group, 'has no dot; use a domain such as example.com');
  const invalid = nameProblem(group);
  if (invalid) yield problem('group', group, `is not a domain name, because ${invalid}`);
  if (/(^|\.)(k8s|kubernetes)\.io$/.test(group)) {
    yield problem('group', group, 'is reserved for APIs that Kubernetes has approved; use a domain of your own');
  }
  // The API server derives the name of a list from it.
  if (![kind.kind, `${kind.kind}List`].every((name) => LABEL.test(name.toLowerCase()))) {
    yield problem('kind', kind.kind, 'is not valid; use up to 59 letters and digits, and start with a letter');
  }
  const labels = { plural: [plural], version: versions, 'short name': shortNames, category: categories };
  for (const [what, names] of Object.entries(labels)) {
    const text = 'is not valid; use up to 63 of a-z, 0-9 and "-", starting with a letter and not ending with "-"';
    yield* names.filter((name) => !LABEL.test(name)).map((name) => problem(what, name, text));
  }
  if (kindId(kind).length > 253) yield problem('name', kindId(kind), 'is over 253 characters; shorten the group');
  if (versions.length === 0) yield { path: 'versions', text: "is empty; give at least one, such as 'v1'" };
  const repeated = versions.find((version, at) => versions.indexOf(version) !== at);
  if (repeated) yield problem('version', repeated, 'is listed twice; remove one');
  if (!['Namespaced', 'Cluster'].includes(scope))
    yield problem('scope', scope, 'is unknown; use Namespaced or Cluster');
  for (const column of columns) yield* columnProblems(column);
}

function* columnProblems({ name, jsonPath = '', type = 'string', priority = 0 }: Partial<Column>): Generator<Problem> {
  if (!name) yield problem('column for', jsonPath, 'has no name; give it one');
  if (!jsonPath.startsWith('.'))
    yield problem('column', name, 'needs a jsonPath that starts with a dot, as in .spec.size');
  if (!COLUMN_TYPES.includes(type))
    yield problem('column', name, `has an unknown type; use ${COLUMN_TYPES.join(', ')}`);
  if (priority !== (priority | 0)) yield problem('column', name, 'has an invalid priority; use 0 or 1');
}
