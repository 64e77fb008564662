export type Selector = (labels: Record<string, string> | undefined) => boolean;

const KEY = String.raw`((?:[a-z0-9][a-z0-9.-]*/)?\w[\w.-]*)`;
const EXISTS = new RegExp(String.raw`^(!?)\s*${KEY}$`);
const EQUALS = new RegExp(String.raw`^${KEY}\s*(!=|==?)\s*([\w.-]*)$`);
const IN_SET = new RegExp(String.raw`^${KEY}\s+(in|notin)\s*\(([\w.\s,-]+)\)$`);

/** Parses a label selector as kubectl's `-l` does. Throws if a term is invalid. */
export function parseSelector(text: string): Selector {
  const terms = text.split(/,(?![^(]*\))/).map((term) => parseTerm(term.trim()));
  return (labels = {}) => terms.every((matches) => matches(new Map(Object.entries(labels))));
}

/** Returns the selector for objects with all these labels, or undefined if no object can have them. */
export function selectorFor(labels: Record<string, string>): string | undefined {
  const entries = Object.entries(labels);
  // No label value can contain these characters, and in a selector they would change the query.
  if (entries.some(([, value]) => /[^\w.-]/.test(value))) return undefined;
  return entries.map(([key, value]) => `${key}=${value}`).join(',');
}

function parseTerm(term: string): (labels: ReadonlyMap<string, string>) => boolean {
  const [, not, name] = EXISTS.exec(term) ?? [];
  if (name) return (labels) => labels.has(name) !== (not === '!');

  const [, key, operator, list] = EQUALS.exec(term) ?? IN_SET.exec(term) ?? [];
  if (!key || list === undefined) {
    throw new Error(`expected terms such as a=b, a!=b, a in (b,c), a or !a, got ${JSON.stringify(term)}`);
  }
  const values: (string | undefined)[] = list.split(',').map((value) => value.trim());
  const wanted = operator !== '!=' && operator !== 'notin';
  return (labels) => values.includes(labels.get(key)) === wanted;
}
