/** Cuts a catalog's documents down to the little that resolution needs. */
import { z } from 'zod';
import { isRecord, truncate } from '../../../../index.ts';
import { parseVersion } from './version.ts';

export interface BundleEntry {
  type: 'bundle';
  name: string;
  version: string;
  image: string;
  /** The types of the properties that declare a dependency. */
  dependencies: string[];
}

export interface ChannelEntry {
  type: 'channel';
  name: string;
  /** `follows` has the names in `replaces` and in `skips`. */
  members: { name: string; follows: string[]; skipRange: string }[];
}

export interface DeprecationEntry {
  type: 'deprecation';
  /** `olm.package`, `olm.channel` or `olm.bundle`. */
  schema: string;
  name: string;
  message: string;
}

/** A malformed document is an entry too, so that it fails only its own package. */
export type Entry = BundleEntry | ChannelEntry | DeprecationEntry | { type: 'malformed'; problem: string };

const DEPENDENCIES = ['olm.package.required', 'olm.gvk.required', 'olm.constraint'];
const MAX_MESSAGE_LENGTH = 4096;

/** Reads a key without regard to case, as Go does. */
export function fieldOf(value: unknown, name: string): unknown {
  if (!isRecord(value)) return undefined;
  return value[name] ?? Object.entries(value).find(([key]) => key.toLowerCase() === name.toLowerCase())?.[1];
}

/** Returns an empty string if the field is anything but text. */
export function textOf(value: unknown, name: string): string {
  const field = fieldOf(value, name);
  return typeof field === 'string' ? field : '';
}

export function packageOf(document: unknown): string {
  return textOf(document, textOf(document, 'schema') === 'olm.package' ? 'name' : 'package');
}

/** As in Go, keys ignore case, and null stands for an absent field. */
function struct<Shape extends z.ZodRawShape>(shape: Shape) {
  const keys = Object.keys(shape);
  const pick = (value: unknown) => Object.fromEntries(keys.map((key) => [key, fieldOf(value, key) ?? undefined]));
  return z.preprocess((value) => (isRecord(value) ? pick(value) : value), z.object(shape));
}

const text = z.string().default('');
const Bundle = struct({
  name: z.string().min(1),
  image: text,
  properties: z.array(struct({ type: text, value: z.unknown() })).default([]),
});
const Channel = struct({
  name: z.string(),
  entries: z
    .array(struct({ name: text, replaces: text, skips: z.array(z.string()).default([]), skipRange: text }))
    .default([]),
});
const Deprecations = struct({
  entries: z.array(struct({ reference: struct({ schema: text, name: text }), message: text })).default([]),
});

/** Returns none for a document that plays no part in resolution. */
export function entriesOf(document: unknown): Entry[] {
  const schema = textOf(document, 'schema');
  const malformed = (problem: string): Entry[] => {
    const name = textOf(document, 'name');
    return [{ type: 'malformed', problem: truncate(`${schema}${name && ` "${name}"`}: ${problem}`, 400) }];
  };
  function parsed<T>(shape: z.ZodType<T>, convert: (value: T) => Entry[]): Entry[] {
    const result = shape.safeParse(document);
    if (result.success) return convert(result.data);
    const [problem = ''] = result.error.issues.map(({ path, message }) => `${z.core.toDotPath(path)}: ${message}`);
    return malformed(problem.replace('Invalid input: ', ''));
  }

  switch (schema) {
    case 'olm.bundle':
      return parsed(Bundle, ({ name, image, properties }) => {
        const version = textOf(properties.find(({ type }) => type === 'olm.package')?.value, 'version');
        if (!version) return malformed('it has no olm.package property with a version');
        if (!parseVersion(version)) return malformed(`"${version}" is not a semantic version`);
        const dependencies = DEPENDENCIES.filter((wanted) => properties.some(({ type }) => type === wanted));
        return [{ type: 'bundle', name, version, image, dependencies }];
      });
    case 'olm.channel':
      return parsed(Channel, (channel) => {
        const members = channel.entries.map(({ name, replaces, skips, skipRange }) => ({
          name,
          follows: [replaces, ...skips].filter(Boolean),
          skipRange,
        }));
        return [{ type: 'channel', name: channel.name, members }];
      });
    case 'olm.deprecations':
      return parsed(Deprecations, ({ entries }) =>
        entries.map(({ reference, message }) => ({
          type: 'deprecation',
          ...reference,
          message: truncate(message, MAX_MESSAGE_LENGTH),
        })),
      );
    default:
      return [];
  }
}
