import { defineMappingTag, defineScalarTag, defineSequenceTag, NOT_RESOLVED, Schema, strTag } from 'js-yaml';
import { isRecord } from '../../resources/json.ts';
import type { Json, JsonObject } from './source.ts';

const TAG = 'tag:yaml.org,2002:';
const identify = () => false;

/** A plain `<<`. It merges as a key, and is ordinary text anywhere else. */
const MERGE = Symbol('<<');

const spellings = (words: string) =>
  words.split(' ').flatMap((word) => [word, word.toUpperCase(), word.charAt(0).toUpperCase() + word.slice(1)]);

function words(name: string, meanings: [string, unknown][]) {
  const byWord = new Map(meanings);
  return defineScalarTag(name, {
    implicit: true,
    implicitFirstChars: [...new Set(meanings.map(([word]) => word.charAt(0)))],
    resolve: (text) => (byWord.has(text) ? byWord.get(text) : NOT_RESOLVED),
    identify,
  });
}

function numbers(name: string, parse: (text: string) => number | undefined) {
  return defineScalarTag(TAG + name, {
    implicit: true,
    implicitFirstChars: '+-.0123456789'.split(''),
    resolve: (text) => parse(text) ?? NOT_RESOLVED,
    identify,
  });
}

function parseInteger(text: string): number | undefined {
  const [, sign, digits] = /^([-+]?)(0x[\da-f]+|0b[01]+|0o?[0-7]+|0|[1-9]\d*)$/i.exec(text.replaceAll('_', '')) ?? [];
  if (!digits) return undefined;
  const value = Number(digits.replace(/^0(?=\d)/, '0o'));
  if (value > 2 ** 64) return undefined;
  return sign === '-' ? 0 - value : value;
}

function parseFloat(text: string): number | undefined {
  if (/^(?:[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))$/.test(text)) return NaN;
  const digits = text.startsWith('._') ? '' : text.replaceAll('_', '');
  if (!/^[-+]?(?:\.\d+|\d+(?:\.\d*)?)(?:e[-+]?\d+)?$/i.test(digits)) return undefined;
  return Number.isFinite(Number(digits)) ? Number(digits) : undefined;
}

const NOT_FINITE = 'JSON has no .inf or .nan: put it in quotes';

function set(object: JsonObject, key: string, value: unknown): void {
  if (key !== '__proto__') object[key] = value as Json;
  else Object.defineProperty(object, key, { value, enumerable: true, writable: true, configurable: true });
}

/** If a key is repeated, the last one wins. Unlike in the YAML standard, a merge also overrides earlier keys. */
function addPair(object: JsonObject, key: unknown, value: unknown): string {
  if (Number.isNaN(value) || Number.isNaN(key)) return NOT_FINITE;
  if (key === MERGE) {
    const sources: unknown[] = Array.isArray(value) ? value.toReversed() : [value];
    if (!sources.every(isRecord)) return '<< needs a mapping or a list of mappings';
    for (const source of sources) for (const [name, merged] of Object.entries(source)) set(object, name, merged);
    return '';
  }
  if (typeof key !== 'string' && typeof key !== 'number' && typeof key !== 'boolean') {
    return 'a key must be a string, a number or a boolean';
  }
  set(object, String(key), value === MERGE ? '<<' : value);
  return '';
}

/** YAML as Kubernetes and Helm read it, which is neither version 1.1 nor 1.2. It yields only JSON values. */
export const KUBERNETES_SCHEMA = new Schema([
  strTag,
  words(
    `${TAG}null`,
    ['', ...spellings('~ null')].map((word) => [word, null]),
  ),
  words(`${TAG}bool`, [
    ...spellings('y yes on true').map((word): [string, boolean] => [word, true]),
    ...spellings('n no off false').map((word): [string, boolean] => [word, false]),
  ]),
  numbers('int', parseInteger),
  numbers('float', parseFloat),
  // With the standard tag name, js-yaml would do the merge itself, with the standard's precedence.
  words('!merge', [['<<', MERGE]]),
  defineScalarTag(`${TAG}binary`, { resolve: (text) => Buffer.from(text, 'base64').toString(), identify }),
  defineScalarTag(`${TAG}timestamp`, { resolve: (text) => text, identify }),
  defineScalarTag('!', { matchByTagPrefix: true, resolve: (text) => text, identify }),
  defineSequenceTag<unknown[]>(`${TAG}seq`, {
    create: () => [],
    addItem: (items, item) => (Number.isNaN(item) ? NOT_FINITE : void items.push(item === MERGE ? '<<' : item)),
    identify,
  }),
  defineMappingTag<JsonObject>(`${TAG}map`, {
    create: () => ({}),
    addPair,
    has: () => false,
    keys: Object.keys,
    get: (object, key) => object[String(key)],
    identify,
  }),
]);
