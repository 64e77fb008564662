import { nameProblem, truncate } from '../../workflows/api/index.ts';
import { WATCH_NAMESPACE, type ClusterExtension } from './kinds.ts';

const FIELD = 'spec.config.inline.watchNamespace';
const MAX_NAME_LENGTH = 63;

/** Names both places where a user can set the namespace. */
export const WATCH_SETTING = `${FIELD} or the annotation ${WATCH_NAMESPACE}`;

/** The namespace is undefined if none is configured. Whether the bundle supports it is only known when it is rendered. */
export function watchNamespaceOf({
  metadata,
  spec,
}: ClusterExtension): { watchNamespace: string | undefined } | { problem: string } {
  const { watchNamespace: inline = null, ...others } = spec.config?.inline ?? {};
  const unknown = Object.keys(others).toSorted();
  if (unknown.length > 0) {
    const keys = truncate(unknown.map((key) => JSON.stringify(key)).join(', '), 300);
    return { problem: `spec.config.inline supports only the key "watchNamespace"; remove ${keys}` };
  }

  const source = inline === null ? `the annotation ${WATCH_NAMESPACE}` : FIELD;
  const value = inline ?? metadata.annotations?.[WATCH_NAMESPACE];
  if (value === undefined) return { watchNamespace: undefined };
  if (typeof value !== 'string') return { problem: `${source} is not a string; set it to one namespace, in quotes` };
  const problem = namespaceProblem(value);
  if (!problem) return { watchNamespace: value };
  return { problem: `${source} is not the name of a namespace: ${problem}; set it to one namespace, or remove it` };
}

function namespaceProblem(name: string): string | undefined {
  // An empty value does not mean all namespaces, so that a template's unset variable cannot widen the permissions.
  if (name === '') return 'it is empty';
  if (name.length > MAX_NAME_LENGTH)
    return `it has ${name.length} characters, and at most ${MAX_NAME_LENGTH} are allowed`;
  if (!name.includes('.') && !nameProblem(name)) return undefined;
  return `${JSON.stringify(name)} must consist of a-z, 0-9 and "-", with a letter or digit at each end`;
}
