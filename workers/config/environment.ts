import { existsSync, readFileSync } from 'node:fs';
import { z } from 'zod';
import { parseDuration } from '../../resources/duration.ts';
import type { Environment } from '../../resources/environment.ts';
import { SettingError } from '../../resources/errors.ts';
import { nameProblem } from '../../resources/object.ts';

/** Timers overflow at 2³¹ ms and then fire at once. */
const MAX_DURATION = 2 ** 31 - 1;

const POD_NAMESPACE_FILE = '/var/run/secrets/kubernetes.io/serviceaccount/namespace';

const positive = z
  .string()
  .regex(/^\d+(\.\d+)?$/)
  .transform(Number)
  .pipe(z.number().positive());
const duration = z.string().transform(parseDuration).pipe(z.number().min(1).max(MAX_DURATION));
const namespace = z.string().regex(/^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/);
const ref = z
  .string()
  .transform((text) => text.split('/'))
  .pipe(z.tuple([namespace, z.string().refine((name) => nameProblem(name) === undefined)]))
  .transform(([space, name]) => ({ namespace: space, name }));
const address = z
  .string()
  .transform((text) => /^(?:\[(?<v6>[\da-f:.]+)\]|(?<host>[\w.-]*)):(?<port>\d+)$/i.exec(text)?.groups)
  .transform((parts) => ({ host: parts?.v6 ?? (parts?.host || '0.0.0.0'), port: Number(parts?.port) }))
  .pipe(z.object({ host: z.string(), port: z.number().max(65535) }));

export function readEnvironment(variables: NodeJS.ProcessEnv): Environment {
  // A value that comes from a file, as in a ConfigMap, tends to end in a newline.
  const text = (name: string) => variables[name]?.trim() || undefined;

  function parse<T>(name: string, schema: z.ZodType<T>, expected: string): T | undefined {
    const value = text(name);
    if (value === undefined) return undefined;
    const result = schema.safeParse(value);
    if (!result.success) throw new SettingError(name, `expected ${expected}, got ${JSON.stringify(value)}`);
    return result.data;
  }

  return {
    text,
    boolean: (name) => parse(name, z.stringbool(), 'true or false'),
    number: (name) => parse(name, positive, 'a number above zero'),
    count: (name) => parse(name, positive.pipe(z.int()), 'a whole number above zero'),
    duration: (name) => parse(name, duration, 'a duration from 1ms to 24d, such as 30s or 1h30m'),
    namespace: (name) => parse(name, namespace, "a namespace's name"),
    ownNamespace: () =>
      parse('STEWARD_NAMESPACE', namespace, "a namespace's name") ?? podNamespace() ?? 'steward-system',
    ref: (name) => parse(name, ref, '<namespace>/<name>'),
    address: (name) => parse(name, address, 'host:port'),
    oneOf: (name, choices) =>
      parse(name, z.string().toLowerCase().pipe(z.enum(choices)), `one of ${choices.join(', ')}`),

    url(name, options) {
      const value = text(name);
      if (value === undefined) return undefined;
      const url = URL.parse(options && !value.includes('://') ? `${options.assume}://${value}` : value);
      // The errors do not quote the value, because a malformed URL may hold a password.
      if (url?.protocol !== 'http:' && url?.protocol !== 'https:') {
        throw new SettingError(name, 'expected a URL that starts with http:// or https://');
      }
      if (url.username || url.password || url.search || url.hash) {
        throw new SettingError(name, 'expected a URL without credentials, a query or a fragment');
      }
      return (url.origin + url.pathname).replace(/\/+$/, '');
    },
  };
}

function podNamespace(): string | undefined {
  return existsSync(POD_NAMESPACE_FILE) ? readFileSync(POD_NAMESPACE_FILE, 'utf8').trim() : undefined;
}
